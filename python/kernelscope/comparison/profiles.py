"""Hands two profiles to C, with the JSON in them decoded, and wraps what comes back."""

import ctypes
import functools
import json
import math
import os
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from kernelscope._base import checks
from kernelscope._native.diff import DiffOptions, Moments, diff
from kernelscope._native.library import NONE, encode, text_array
from kernelscope._native.profile import Tables
from kernelscope._native.statistics import DEFAULT_MARGIN
from kernelscope._native.table import Columns
from kernelscope.comparison.result import FunctionChange, PartChange, ProfileComparison, Row
from kernelscope.files.builder import SPREAD_SUFFIX
from kernelscope.files.source import FilePath
from kernelscope.formats import read_any
from kernelscope.frames import values
from kernelscope.frames.names import DURATION
from kernelscope.profile import Profile
from kernelscope.profile.result import Result


def compare_profiles(
    old: Profile | Result | FilePath,
    new: Profile | Result | FilePath,
    *,
    metric: str = DURATION,
    margin: float = DEFAULT_MARGIN,
    force: bool = False,
    by_kernel: bool = False,
    ignore: Collection[str] = (),
    fail_above: float | None = None,
    higher_is_better: bool = False,
) -> ProfileComparison:
    """Says which kernels got faster or slower, as `kernelscope compare` does. It needs no GPU.

    `old` and `new` are results, or paths of profiles or CSV files. Ratios are new over old. The
    options are the command's, with `margin` and `fail_above` as fractions.
    """
    if not isinstance(metric, str):
        raise TypeError(f"metric is {metric!r}. Give one metric's name.")
    metric, ignored = metric.strip(), sorted(checks.texts("ignore", ignore or ()))
    (before, old_name), (after, new_name) = _open(old, "old"), _open(new, "new")
    options = DiffOptions(
        metric=encode(metric),
        ignored=text_array(ignored),
        ignored_count=len(ignored),
        old_arguments=_arguments(before.tables),
        new_arguments=_arguments(after.tables),
        old_spreads=_spreads(before.tables, metric),
        new_spreads=_spreads(after.tables, metric),
        margin=checks.number("margin", margin),
        has_margin=True,
        fail_above=0 if fail_above is None else checks.number("fail_above", fail_above),
        has_fail_above=fail_above is not None,
        higher_is_better=higher_is_better,
        force=force,
        by_kernel=by_kernel,
    )
    found = diff(before.tables, after.tables, options)
    overview = {name: cells.tolist()[0] for name, cells in found["overview"].items()}
    kinds, messages = found["remarks"]["kind"], found["remarks"]["message"]
    rows = _rows(found["rows"])
    return ProfileComparison(
        withheld=bool(overview.pop("withheld")),
        **overview,
        rows=[Row._make((*row[:8], row[8:10], row[10])) for row in rows],
        functions=list(map(FunctionChange._make, _rows(found["functions"]))),
        parts=list(map(PartChange._make, _rows(found["parts"]))),
        differences=messages[kinds == "difference"].tolist(),
        notes=messages[kinds == "note"].tolist(),
        names=(old_name, new_name),
        baseline=before,
        profile=after,
        _labels={row[:3]: row[11] for row in rows},
    )


def _rows(table: Columns) -> list[tuple[Any, ...]]:
    return list(zip(*(cells.tolist() for cells in table.values()), strict=True))


def _open(given: object, side: str) -> tuple[Profile, str]:
    """The profile, and what to call it."""
    if isinstance(given, str | os.PathLike):
        return read_any(given), os.fspath(given)
    if isinstance(profile := getattr(given, "profile", None), Profile):
        return profile, side
    raise TypeError(
        f"{side} is a {type(given).__name__}. Give a result, or the path of a profile or a CSV "
        "file. To time two functions, use kernelscope.compare."
    )


def _arguments(tables: Tables) -> "ctypes.Array[ctypes.c_char_p]":
    """As Python prints them, so that a CSV file's match a profile's."""

    @functools.cache
    def shown(text: str) -> str:
        value = values.decode(text)
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return text_array(list(map(shown, tables.column("arguments", "value"))))


def _spreads(tables: Tables, metric: str) -> "ctypes.Array[Moments] | None":
    """What a processed CSV file says of the runs behind each region's mean."""
    collected = tables["collected"]
    wanted = (collected["name"] == metric + SPREAD_SUFFIX) & (collected["region"] != NONE)
    if not wanted.any():
        return None
    count = tables.row_count("regions")
    spreads = (Moments * count)(*[Moments(count=NONE)] * count)
    for region, text in zip(collected["region"][wanted], collected["value"][wanted], strict=True):
        # A collector of the user's may have that name.
        with suppress(ValueError, TypeError, KeyError, OverflowError):
            known = json.loads(text)
            std_dev = math.nan if known["std_dev"] is None else known["std_dev"]
            spreads[region] = Moments(std_dev=std_dev, count=known["runs"])
    return spreads
