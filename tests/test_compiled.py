import subprocess
import sys


def test_compiling_needs_no_cache_folder():
    """Code with no source file has nowhere to be cached, like a read-only install without a home folder."""
    code = "from pitchspot.compiled import compiled; print(compiled(lambda n: n + 1)(41))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "42"
