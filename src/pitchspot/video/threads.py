"""Running an iterator ahead of its consumer, and a cache that threads share."""

import queue
import sys
import threading
from collections.abc import Callable, Generator, Hashable, Iterable
from contextlib import suppress
from functools import lru_cache, wraps
from typing import Any, TypeVar

Item = TypeVar("Item")
_END = object()


def shared_cache(size: int) -> Callable[[Callable[..., Item]], Callable[..., Item]]:
    """As `lru_cache`, but a call waits for an equal one that is under way, and does not repeat its work."""

    def decorate(function: Callable[..., Item]) -> Callable[..., Item]:
        @lru_cache(size)
        def slot(*arguments: Hashable) -> tuple[Any, list[Item]]:
            return threading.Lock(), []

        finding = threading.Lock()

        @wraps(function)
        def cached(*arguments: Hashable) -> Item:
            with finding:
                lock, result = slot(*arguments)
            with lock:
                if not result:
                    result.append(function(*arguments))
                return result[0]

        return cached

    return decorate


def prefetch(items: Iterable[Item], depth: int = 8) -> Generator[Item, None, None]:
    """Yield `items`, made on another thread at most `depth` ahead.

    An error there is raised here, in its turn. Closing this generator, as Ctrl-C does, stops the thread.
    """
    ready: queue.Queue[tuple[Any, BaseException | None]] = queue.Queue(max(depth, 1))
    stop = threading.Event()

    def produce() -> None:
        try:
            iterator = iter(items)
            for item in iterator:
                ready.put((item, None))
                if stop.is_set():
                    if isinstance(iterator, Generator):
                        iterator.close()
                    return
            ready.put((_END, None))
        except BaseException as error:
            ready.put((_END, error))

    thread = threading.Thread(target=produce, name="prefetch", daemon=True)
    thread.start()
    try:
        while True:
            try:
                item, error = ready.get(timeout=0.2)  # on Windows, Ctrl-C cannot interrupt an endless wait
            except queue.Empty:
                continue
            if error:
                raise error
            if item is _END:
                return
            yield item
    finally:
        stop.set()
        while thread.is_alive() and thread is not threading.current_thread() and not sys.is_finalizing():
            with suppress(queue.Empty):
                ready.get_nowait()
            thread.join(0.01)
