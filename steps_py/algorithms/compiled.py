"""Compiling recursions that do not vectorise."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(fastmath: bool | set[str] = False) -> Callable[[Function], Function]:
    """`numba.njit`, with the machine code kept on disk if there is a place for it."""

    def compile_function(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(function, cache=True, fastmath=fastmath))
        except RuntimeError:  # neither the installation nor the home folder can be written to
            return cast(Function, numba.njit(function, fastmath=fastmath))

    return compile_function
