"""Where the GPU's time went, by kernel, launch shape, range, call site and process."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns
from kernelscope._native.totals import By, group_count, totals
from kernelscope._native.trace import matmuls
from kernelscope.frames.joins import Ids, follow
from kernelscope.frames.launches import measured_metrics
from kernelscope.frames.means import metric_summary
from kernelscope.frames.names import DURATION
from kernelscope.reporting import wording
from kernelscope.reporting.findings import cards
from kernelscope.reporting.model import Section, Widget
from kernelscope.reporting.sites import site_totals
from kernelscope.reporting.tables import (
    MOST_ROWS,
    Column,
    amounts,
    bars,
    counts,
    details,
    figures,
    if_varied,
    names,
    table,
    tabs,
    times,
)

_WHOLE_RANGE = "(whole range)"


def section(tables: Tables, kernels: Columns, groups: Ids, found: Columns) -> Section | None:
    """`kernels` and `groups` are the profile's totals by kernel and functor."""
    findings = cards(found, "totals", "timeline")
    if not len(kernels["kernel"]):
        return (
            Section("kernels", "Kernels", f"{findings[-1].headline}.", [], findings)
            if findings
            else None
        )
    kernels = {**kernels, "kernel": _or(kernels["label"], _WHOLE_RANGE)}
    is_sweep = tables.row_count("results") > 0

    def widgets() -> Iterator[Widget]:
        yield tabs(
            _totals("By kernel", kernels, names("Kernel", kernels["kernel"])),
            _by_shape(tables),
            _by_annotation(tables, "Annotation" if is_sweep else "Range"),
            *_by_site(tables),
            _matmuls(tables),
            _by_process(tables),
            None if is_sweep else _metrics(tables, kernels, groups),
        )

    introduction = "Every measured launch, added up. Kernels that overlap each count in full."
    return Section("kernels", "Kernels", introduction, widgets(), findings)


def _or(texts: NDArray[np.object_], absent: str) -> NDArray[np.object_]:
    return np.where(texts == "", absent, texts)


def _totals(title: str, groups: Columns, *keys: Column, last: Column | None = None) -> Widget:
    return table(
        title,
        *keys,
        if_varied(Column("GPU", groups["gpu"])),
        bars("Share", groups["share_pct"]),
        times("Total", groups["total_ns"]),
        counts("Launches", groups["launches"]),
        times("Median", groups["median_ns"]),
        times("Min", groups["min_ns"]),
        times("Max", groups["max_ns"]),
        counts("Slowest rank", groups["slowest_rank"]),
        times("Its total", groups["slowest_rank_ns"]),
        times("Fastest rank's", groups["fastest_rank_ns"]),
        last,
    )


def _by_shape(tables: Tables) -> Widget | None:
    if not tables.row_count("kernels"):
        return None
    groups, _ = totals(tables, By.SHAPE)
    shapes = {
        name: follow(cells, groups["kernel_row"], NONE)
        for name, cells in tables["kernels"].items()
        if cells.dtype.kind == "i"
    }

    def extent(heading: str) -> Column:
        x, y, z = (shapes[f"{heading.lower()}_{axis}"] for axis in "xyz")

        def text(row: int) -> str:
            return wording.extent(x[row], y[row], z[row])

        return Column(heading, x.astype(float) * y * z, style="number", texts=text)

    shared = shapes["static_shared_bytes"] + shapes["dynamic_shared_bytes"].clip(0)
    return _totals(
        "By launch shape",
        groups,
        names("Kernel", _or(groups["label"], _WHOLE_RANGE)),
        *map(extent, ("Grid", "Block", "Cluster")),
        counts("Registers", shapes["registers"]),
        figures("Shared", shared, wording.size),
        last=details(
            "Full name", np.where(groups["full_name"] == groups["kernel"], "", groups["full_name"])
        ),
    )


def _by_annotation(tables: Tables, heading: str) -> Widget | None:
    if not tables.row_count("regions"):
        return None
    groups, of_launch = totals(tables, By.ANNOTATION, MOST_ROWS)
    if not any(groups["annotation"]):
        return None
    column = names(heading, _or(groups["annotation"], "(outside any range)"))
    widget = _totals(f"By {heading.lower()}", groups, column)
    return {**widget, "omitted": group_count(of_launch) - len(widget["rows"])}


def _by_site(tables: Tables) -> Iterator[Widget]:
    for title, groups, labels, count in site_totals(tables, MOST_ROWS):
        widget = _totals(f"By {title.lower()}", groups, names(title, labels))
        yield {**widget, "omitted": count - len(widget["rows"])}


def _matmuls(tables: Tables) -> Widget | None:
    found = matmuls(tables)
    if not len(found["calls"]):
        return None
    return table(
        "TFLOP/s",
        Column("Operator", found["operation"]),
        Column("Shapes", found["shapes"]),
        if_varied(Column("GPU", found["gpu"])),
        times("Total", found["total_ns"]),
        counts("Calls", found["calls"]),
        figures("TFLOP/s", found["flops_per_second"] / 1e12, wording.number),
    )


def _by_process(tables: Tables) -> Widget | None:
    if tables.row_count("processes") < 2:
        return None
    groups, _ = totals(tables, By.PROCESS)
    processes = {name: cells[groups["process"]] for name, cells in tables["processes"].items()}
    return _totals(
        "By rank" if (processes["rank"] != NONE).any() else "By process",
        groups,
        counts("Rank", processes["rank"]),
        Column("Host", processes["host"]),
        figures("PID", processes["pid"], lambda pid: "" if pid == NONE else str(pid)),
    )


def _metrics(tables: Tables, kernels: Columns, groups: Ids) -> Widget | None:
    metrics, count = tables["metrics"], len(kernels["kernel"])
    rows = [row for row in measured_metrics(metrics) if metrics["name"][row] != DURATION]
    if not rows:
        return None
    shown = min(count, MOST_ROWS)
    summaries = [
        {name: cells[:shown].copy() for name, cells in summary.items()}
        for summary in (metric_summary(tables, row, groups, count) for row in rows)
    ]
    cells = {
        name: np.column_stack([summary[name] for summary in summaries]).ravel()
        for name in ("mean", "min", "max", "count")
    }
    units = np.tile(metrics["unit"][rows], shown)
    widget = table(
        "Metrics",
        names("Kernel", np.repeat(kernels["kernel"][:shown], len(rows))),
        if_varied(Column("GPU", np.repeat(kernels["gpu"][:shown], len(rows)))),
        names("Metric", np.tile(metrics["name"][rows], shown)),
        *(amounts(name.title(), cells[name], units) for name in ("mean", "min", "max")),
        counts("Launches", cells["count"]),
    )
    return {**widget, "omitted": count * len(rows) - len(widget["rows"])}
