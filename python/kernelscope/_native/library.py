"""Loads libkernelscope, and turns its statuses into exceptions."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kernelscope import exceptions

NONE = -1
"""KS_NONE: an absent integer or row id."""

_INTERRUPTED = 17
_ERROR_OF_STATUS: dict[int, type[Exception]] = {
    1: ValueError,
    4: OSError,
    5: exceptions.FormatError,
    6: exceptions.NoGPUError,
    7: exceptions.NoGPUError,
    8: exceptions.NoCuptiError,
    9: exceptions.UnknownMetricError,
    10: exceptions.NotPermittedError,
    11: exceptions.BusyError,
    12: exceptions.UnsupportedError,
    14: exceptions.LostDataError,
    15: exceptions.ThermalControlError,
    16: exceptions.CoolingTimeoutError,
    18: exceptions.NoWorkError,
}


def library_path() -> Path:
    chosen = os.environ.get("KERNELSCOPE_LIBRARY")
    return Path(chosen) if chosen else Path(__file__).with_name("libkernelscope.so")


def cupti_folders() -> list[Path]:
    """Where NVIDIA's wheels, and so the frameworks, keep CUPTI."""
    wheels = ("nvidia/cu13/lib", "nvidia/cuda_cupti/lib")
    folders = (Path(root, wheel) for root in sys.path for wheel in wheels)
    return [folder for folder in folders if folder.is_dir()]


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(library_path()))
    except OSError as error:
        raise exceptions.ProfilerException(
            f"Kernelscope's C library did not load ({error}). Install the package again, or set "
            "KERNELSCOPE_LIBRARY to a built libkernelscope.so."
        ) from None
    loaded.ks_last_error.restype = ctypes.c_char_p
    for folder in cupti_folders():
        loaded.ks_add_cupti_folder(os.fsencode(folder))
    return loaded


def _bind(name: str, result: Any, parameters: tuple[Any, ...]) -> Any:
    bound = library()[name]
    bound.restype, bound.argtypes = result, parameters
    return bound


def function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    """Declares a C function. The library is loaded on its first call, not on import."""
    bound = None

    def call(*arguments: Any) -> Any:
        nonlocal bound
        bound = bound or _bind(name, result, parameters)
        return bound(*arguments)

    return call


def checked(name: str, *parameters: Any) -> Callable[..., None]:
    """Declares a C function that returns a ks_status, and raises when that is an error."""
    bound = None

    def call(*arguments: Any) -> None:
        nonlocal bound
        bound = bound or _bind(name, ctypes.c_int, parameters)
        # Coming back here lets Python's signal handlers run, so Ctrl-C ends a long wait.
        while (status := bound(*arguments)) == _INTERRUPTED:
            pass
        if status:
            error = _ERROR_OF_STATUS.get(status, exceptions.ProfilerException)
            raise error(decode(library().ks_last_error()))

    return call


def encode(text: str) -> bytes:
    """UTF-8 for C, with what a C string can't hold spelt out."""
    return text.replace("\0", "\\x00").encode(errors="backslashreplace")


def decode(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


def text_array(texts: Sequence[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(texts))(*map(encode, texts))


_string_free = function("ks_string_free", None, ctypes.c_void_p)


def call_for_text(producer: Callable[..., None], *arguments: Any) -> str:
    """Calls a function whose last parameter is a `char **`, and frees what it returned."""
    text = ctypes.c_char_p()
    producer(*arguments, ctypes.byref(text))
    try:
        return decode(text.value)
    finally:
        _string_free(text)
