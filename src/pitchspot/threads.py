"""Work on other threads that can be given up on: a stalled decoder or device never holds the process."""

import atexit
import os
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
_Call = tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]

EXIT_WAIT_S = 5.0
HURRIED_EXIT_WAIT_S = 0.3


def in_background(function: Callable[..., Result], /, *args: Any) -> Future[Result]:
    """Call a function on a thread of its own."""
    call = _unfinished.add(function, args)
    threading.Thread(target=_run, args=call, name="pitchspot", daemon=True).start()
    return call[0]


class Workers:
    """Lasting threads. Unlike a `ThreadPoolExecutor`'s, they are not joined when Python exits."""

    def __init__(self, count: int, name: str) -> None:
        self._calls: SimpleQueue[_Call | None] = SimpleQueue()
        for _ in range(count):
            threading.Thread(target=_serve, args=[self._calls], name=name, daemon=True).start()
            weakref.finalize(self, self._calls.put, None).atexit = False

    def submit(self, function: Callable[..., Result], /, *args: Any) -> Future[Result]:
        self._calls.put(call := _unfinished.add(function, args))
        return call[0]


def exit_even_if_stalled(status: int) -> None:
    """Say that a command has written its results, and ends with `status` whatever work is still stuck."""
    _unfinished.exit_status = status


def _serve(calls: "SimpleQueue[_Call | None]") -> None:
    while call := calls.get():
        _run(*call)
        del call  # it may hold the last reference to the owner of these threads


def _run(future: Future[Any], function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    try:
        future.set_result(function(*args))
    except BaseException as error:
        future.set_exception(error)


class _Unfinished:
    """The calls under way. One that comes back from native code while Python shuts down can abort it."""

    def __init__(self) -> None:
        self.exit_status: int | None = None
        self._count, self._changed = 0, threading.Condition()
        atexit.register(self._wait)

    def add(self, function: Callable[..., Any], args: tuple[Any, ...]) -> _Call:
        self._change(1)
        future: Future[Any] = Future()
        future.add_done_callback(lambda _: self._change(-1))
        return future, function, args

    def _change(self, by: int) -> None:
        with self._changed:
            self._count += by
            self._changed.notify_all()

    def _wait(self) -> None:
        wait_s = EXIT_WAIT_S if self.exit_status is None else HURRIED_EXIT_WAIT_S
        with self._changed:
            idle = self._changed.wait_for(lambda: not self._count, wait_s)
        if not idle and self.exit_status is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(self.exit_status)  # a library's own clean-up would wait for the stuck call


_unfinished = _Unfinished()
