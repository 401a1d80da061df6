"""Numbers and names as a page shows them. What is absent is an empty text."""

import math
import re
from pathlib import PurePosixPath

import numpy as np

from kernelscope._base.text import counted as counted
from kernelscope._base.text import number as _number
from kernelscope._base.text import size as size
from kernelscope._base.text import visible
from kernelscope._native.table import Columns, Row, format_duration

_NANOSECONDS_IN = {"ns": 1, "\u00b5s": 1e3, "ms": 1e6, "s": 1e9}
# CuPy compiles a string as a file that is named after its key in the cache.
_CUPY_FILE = re.compile(r"\b([0-9a-f]{6})[0-9a-f]{26,58}\.cubin\.cu\b")


def number(value: float) -> str:
    return "" if math.isnan(value) else _number(value)


def time_unit(ns: float) -> tuple[float, str]:
    """The unit that suits this time, after its length in nanoseconds."""
    unit = duration(ns).split()[-1]
    return _NANOSECONDS_IN[unit], unit


def duration(ns: float) -> str:
    return "" if math.isnan(ns) else format_duration(ns).replace("us", "\u00b5s")


def amount(value: float, unit: str) -> str:
    if unit == "ns" or math.isnan(value):
        return duration(value)
    return f"{number(value)} {name(unit, 30)}".rstrip()


def interval(low: float, high: float, unit: str = "") -> str:
    if math.isnan(low) or math.isnan(high):
        return ""
    return " to ".join(dict.fromkeys((amount(low, unit), amount(high, unit))))


def percent(value: float) -> str:
    if math.isnan(value):
        return ""
    return "<0.1%" if 0 < value < 0.05 else f"{value:.1f}%"


def whole(value: int) -> str:
    return "" if value < 0 else f"{value:,}"


def extent(x: int, y: int, z: int) -> str:
    """A grid, block or cluster."""
    sides = f"{x}\u00d7{max(y, 1)}\u00d7{max(z, 1)}"
    return sides.removesuffix("\u00d71").removesuffix("\u00d71") if x > 0 else ""


def name(text: str, most: int = 300) -> str:
    """A user's text. A long one keeps both ends, as generated names differ at either."""
    if len(text) > most:
        text = f"{text[: most * 2 // 3]}\u2026{text[-(most // 3) + 1 :]}"
    return visible(text)


def with_readable_files(text: str) -> str:
    return _CUPY_FILE.sub(r"cupy_\1.cu", text)


def place(row: Row) -> str:
    file = name(with_readable_files(PurePosixPath(row["file"]).name), 80)
    return f"{file}:{row['line']}" if file and row["line"] > 0 else file


def label(*parts: str, most: int = 80) -> str:
    """Such as an annotation, a config and a kernel, each said once."""
    return " \u00b7 ".join(name(part, most) for part in dict.fromkeys(parts) if part)


def with_functors(kernels: Columns) -> Columns:
    """Totals by kernel and functor, with labels such as "reduce_kernel<MeanOps>"."""
    labels, functors = kernels["label"], kernels["functor"]
    return {**kernels, "label": np.where(functors == "", labels, labels + "<" + functors + ">")}
