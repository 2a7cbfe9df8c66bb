"""Compiling inner loops with numba."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize

Function = TypeVar("Function", bound=Callable)


def compiled(function: Function, **options: Any) -> Function:
    """`numba.njit`, cached on disk wherever numba has a folder that it may write to."""
    dispatcher = numba.njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # a read-only install and no home folder
        dispatcher._cache = _Cache(function)  # as `cache=True` does, with numba's own kind
    return cast(Function, dispatcher)


def for_pixels(function: Function) -> Function:
    """`compiled` for drawing, where the last bits of a sum and division by zero do not matter."""
    return compiled(function, fastmath=True, error_model="numpy")


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would crash the process, so it must be caught before it is loaded."""

    def reduce(self, result: Any) -> tuple[bytes, int]:
        data = serialize.dumps(super().reduce(result))
        return data, zlib.crc32(data)

    def rebuild(self, target_context: Any, payload: tuple[bytes, int]) -> Any:
        data, checksum = payload
        if zlib.crc32(data) != checksum:
            raise ValueError("the compiled code is damaged")
        return super().rebuild(target_context, pickle.loads(data))


class _Cache(caching.FunctionCache):
    """A cache that is damaged, or cannot be written, costs only the time to compile."""

    _impl_class = _Checksummed

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, data)
