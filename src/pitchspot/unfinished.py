"""Telling a partial output from a finished one, by the saved work that lies beside it."""

import logging
import os
from pathlib import Path

log = logging.getLogger(__name__)

NOTE = "unfinished.txt"  # one line on what the output lacks


def work_folder(output: str | Path) -> Path:
    """Where the run that writes `output` keeps its work until it has finished."""
    output = Path(os.path.realpath(output))
    return output.parent / f".{output.name}.resume"


def warn_if_unfinished(output: str | Path) -> bool:
    """Warn, and return True, if the run that writes this file or folder has not finished."""
    try:
        with (work_folder(output) / NOTE).open(encoding="utf-8", errors="replace") as note:
            lacks = note.readline(500).strip()
    except OSError:
        return False
    log.warning(f"{output}: unfinished ({lacks}); run the command that wrote it again to finish it")
    return True
