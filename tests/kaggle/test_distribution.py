import zipfile


def test_a_wheel_built_from_the_sdist_holds_the_weights_and_the_entry(checkout, weights, run, tmp_path):
    built = run("-m", "build", "--no-isolation", "--skip-dependency-check", "--outdir", tmp_path, checkout)
    assert built.returncode == 0, built.stdout + built.stderr
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read("pitchspot/weights/b0.safetensors") == weights.read_bytes()
        assert archive.read("pitchspot/kernel/submit.py") == (checkout / "kernel" / "submit.py").read_bytes()
        assert "pitchspot/weights/README.md" in archive.namelist()
        assert {name.split("/")[0] for name in archive.namelist() if ".dist-info" not in name} == {
            "pitchspot"
        }
