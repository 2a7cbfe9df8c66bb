"""Compiling inner loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable)


def compiled(function: Function, **options: Any) -> Function:
    """`numba.njit`, cached on disk wherever numba has a folder that it may write to."""
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # a read-only install and no home folder
        return cast(Function, numba.njit(nogil=True, **options)(function))


def for_pixels(function: Function) -> Function:
    """`compiled` for drawing, where the last bits of a sum and division by zero do not matter."""
    return compiled(function, fastmath=True, error_model="numpy")
