"""Compiling inner loops with numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable)


def compiled(function: Function) -> Function:
    """`numba.njit`, cached on disk wherever numba has a folder that it may write to."""
    try:
        return cast(Function, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # a read-only install and no home folder
        return cast(Function, numba.njit(nogil=True)(function))
