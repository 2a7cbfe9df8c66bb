from stack_weights import flash_video, flash_weights

from pitchspot.bench.ladder import main


def test_each_rung_and_each_mixture_gets_its_ap(tmp_path, capsys):
    weights = flash_weights(tmp_path / "flash.safetensors", width=160, height=128)
    video = flash_video(tmp_path / "a.mp4", [(20, 0.5, 0.5)], frames=50)
    labels = tmp_path / "labels.csv"
    # The second play has no flash, so half of the plays are found.
    labels.write_text("video_id,time,event\na,0,start\na,0.8,play\na,1.6,play\na,2,end\n")
    main(["rungs", str(video), str(labels), "--weights", str(weights), "--efforts", "exact", "sparse"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert [(name, ap) for name, _, ap in rows] == [
        ("exact", "0.500"),
        ("sparse", "0.500"),
        ("exact and sparse", "0.500"),
    ]
