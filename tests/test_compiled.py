import subprocess
import sys

import numba

from pitchspot.compiled import compiled


def one_more(number):
    return number + 1


def test_compiling_needs_no_cache_folder():
    """Code with no source file has nowhere to be cached, like a read-only install without a home folder."""
    code = "from pitchspot.compiled import compiled; print(compiled(lambda n: n + 1)(41))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "42"


def test_a_damaged_cache_is_compiled_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def comes_from_the_cache():
        function = compiled(one_more)
        assert function(41) == 42
        return bool(function.stats.cache_hits)

    assert [comes_from_the_cache(), comes_from_the_cache()] == [False, True]
    for suffix, damage in [
        ("nbc", lambda data: data[:100]),
        ("nbc", lambda data: data[:600] + bytes(600) + data[1200:]),
        ("nbi", lambda data: b""),
    ]:
        (file,) = tmp_path.rglob(f"*.{suffix}")
        file.write_bytes(damage(file.read_bytes()))
        assert [comes_from_the_cache(), comes_from_the_cache()] == [False, True]

    file.unlink()
    file.mkdir()  # so that it can be neither read nor replaced
    assert not comes_from_the_cache()


def test_reading_and_writing_events_does_not_load_numba(tmp_path):
    (tmp_path / "e.csv").write_text("time,event\n1,pass\n")
    command = [sys.executable, "-X", "importtime", "-m", "pitchspot", "export", "e.csv", "-o", "e.xml"]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "pandas" in imports and "llvmlite" not in imports
