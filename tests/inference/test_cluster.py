"""`predict --scheduler`, with real worker processes on loopback."""

import pytest
from stack_weights import flash_video, flash_weights
from typer.testing import CliRunner

from pitchspot.batch.cluster import DaskScorer
from pitchspot.cli.app import app
from pitchspot.errors import PitchspotError

distributed = pytest.importorskip("distributed")


def predict(*args):
    return CliRunner().invoke(app, ["predict", *map(str, args)], catch_exceptions=False)


def test_a_cluster_gives_the_local_results_and_survives_a_killed_worker(tmp_path):
    season, weights = tmp_path / "season", flash_weights(tmp_path / "b0.safetensors")
    for number in range(3):
        flash_video(season / f"{number}.mp4", [(8 + number, 0.2 + number / 4, 0.5)], 25)
    (season / "bad.mp4").write_text("not a video")
    common = season, "--weights", weights, "-o"
    assert predict(*common, tmp_path / "local.csv").exit_code == 1

    def die_on_first_segment(mark):
        import os

        from pitchspot.inference.local import LocalScorer

        def score_segment(*args, score=LocalScorer.score_segment):
            try:
                os.mkdir(mark)
            except FileExistsError:
                return score(*args)
            os._exit(9)

        LocalScorer.score_segment = score_segment

    loopback = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    no_pages = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=no_pages, **loopback
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(die_on_first_segment, str(tmp_path / "died"))
        assert (
            predict(*common, tmp_path / "dask.csv", "--scheduler", cluster.scheduler_address).exit_code == 1
        )

    assert (tmp_path / "died").exists()
    local = (tmp_path / "local.csv").read_text()
    assert local.count("play") == 3
    assert (tmp_path / "dask.csv").read_text() == local


def test_an_address_that_makes_no_sense_gets_one_line(tmp_path):
    with pytest.raises(PitchspotError, match="cannot reach a Dask scheduler"):
        DaskScorer("nonsense://127.0.0.1", flash_weights(tmp_path / "b0.safetensors"))
