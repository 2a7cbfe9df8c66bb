"""How a program speaks: one line for each message on standard error, and an exit status."""

import atexit
import errno
import gc
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress

from pitchspot.errors import PitchspotError, UsageError
from pitchspot.machine import limit_spinning

log = logging.getLogger("pitchspot")

_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")


def one_line(text: str) -> str:
    """`text` with a space for line breaks, and for what would steer a terminal or break XML."""
    return _NOT_TEXT.sub(" ", text)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        line = f"pitchspot: {one_line(record.getMessage())}"
        with suppress(OSError):  # a full or closed standard error must not stop the work
            if bars := sys.modules.get("tqdm"):  # it moves its progress bars out of the way
                bars.tqdm.write(line, sys.stderr)
            else:
                print(line, file=sys.stderr)


def log_to_stderr() -> None:
    """Show the package's messages, from INFO up, as `pitchspot: ...`. Calling it again changes nothing."""
    if not any(isinstance(handler, _StandardError) for handler in log.handlers):
        log.addHandler(_StandardError())
    log.setLevel(logging.INFO)
    log.propagate = False  # some libraries give the root logger a handler of their own


def run_program(program: Callable[[], int | None]) -> int:
    """Run a command with messages set up, and return its exit status: 1 if refused, 2 for wrong usage."""
    log_to_stderr()
    limit_spinning()
    gc.set_threshold(50_000)  # at the usual 700 objects, collecting is a sixth of the time of imports
    sys.setswitchinterval(0.0005)  # a decoder's or network's core would wait 5 ms for Python's lock
    atexit.register(gc.freeze)  # the last collection would be most of the time that exiting takes
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")  # for a name that the console's encoding lacks
    try:
        try:
            return program() or 0
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except PitchspotError as error:
        log.error(error)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        _report(error)
        return 1


def _report(error: OSError) -> None:
    name = error.filename
    if not name and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE):
        name = "standard output: cannot write"  # a file's writer names its file
        with suppress(OSError):  # or Python would fail again when it flushes at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if error.errno != errno.EPIPE:  # as after `| head`
        log.error(f"{name}: {error.strerror}" if name else error.strerror or error)
