"""The start of a whole program's summary: where its wall time went, and what to do about it."""

import textwrap

import numpy as np
from numpy.typing import NDArray

from kernelscope._base.text import counted
from kernelscope._native.findings import findings
from kernelscope._native.profile import Tables
from kernelscope._native.summary import summarize
from kernelscope._native.table import Columns, format_duration, format_table
from kernelscope._native.trace import steps, wall_time
from kernelscope.reporting.findings import message

_WIDTH = 100
_MOST_FINDINGS = 5
PARTS = {
    "kernels": "Kernels",
    "copies": "Copies and memsets, while no kernel ran",
    "sync": "Idle: after the host waited for the GPU",
    "copy": "Idle: the host was in a copy call",
    "allocation": "Idle: the host was allocating or freeing",
    "module": "Idle: the host was loading code",
    "host": "Idle: the host was running the program's own code",
    "launch": "Idle: the host was between launches",
    "queued": "Idle: work was queued, and had yet to start",
}


def parts(tables: Tables) -> str:
    """Empty for a profile without idle time."""
    found = wall_time(tables)
    if not len(found["part"]):
        return ""
    columns = {"Share %": found["share_pct"].round(1), "Total ms": _ms(found["total_ns"])}
    if _has_steps(found):
        columns |= {"Of a step %": found["step_pct"].round(1), "Step ms": _ms(found["step_ns"])}
    table = format_table({**columns, "Part": [PARTS[part] for part in found["part"]]}).rstrip()
    return "\n".join([f"{heading(found)}:", table, *step_sentences(tables, found)])


def heading(parts: Columns) -> str:
    gpus = int(parts["gpus"][0])
    mean = f", on average over {gpus} GPUs" if gpus > 1 else ""
    return f"Where {format_duration(parts['total_ns'].sum())} of wall time went{mean}"


def _has_steps(parts: Columns) -> bool:
    return not np.isnan(parts["step_ns"][0])


def _ms(ns: NDArray[np.float64]) -> NDArray[np.float64]:
    return (ns / 1e6).round(3)


def step_sentences(tables: Tables, parts: Columns) -> list[str]:
    if not _has_steps(parts):
        return []
    wall_ns, gpus = parts["total_ns"].sum(), int(parts["gpus"][0])
    found = steps(tables)
    durations, launches = found["duration_ns"].astype(float), found["launches"]
    times = summarize(durations, np.zeros(len(durations), np.int64), 1)
    median, least, most = (format_duration(times[name][0]) for name in ("median", "min", "max"))
    size = counted(int(launches.max()), "launch", "launches")
    size = size if launches.min() == launches.max() else f"up to {size}"
    where = " on all GPUs together" if gpus > 1 else ""
    rest = format_duration(max(wall_ns - durations.sum() / gpus, 0))
    return [
        f"{len(durations):,} steps of {size}{where} took a median of {median} ({least} to {most}).",
        f"Warm-up, and whatever followed the steps, took {rest}.",
    ]


def advice(tables: Tables) -> str:
    if not tables.row_count("spans"):
        return ""
    found = findings(tables)
    rows = np.flatnonzero(found["scope"] == "timeline").tolist()
    lines = []
    for row in rows[:_MOST_FINDINGS]:
        lines.append(f"{found['headline'][row]} ({found['rule'][row]}).")
        lines += textwrap.wrap(
            message(found, row), _WIDTH, initial_indent="  ", subsequent_indent="  "
        )
    if len(rows) > _MOST_FINDINGS:
        lines.append(f"and {len(rows) - _MOST_FINDINGS} more, in the profile's findings()")
    return "\n".join(lines)
