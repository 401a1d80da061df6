"""What `kernelscope run` prints when the program has ended."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelscope._base.text import counted, visible
from kernelscope._native import hotspots
from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns, format_duration, format_table
from kernelscope._native.totals import By, group_count, totals
from kernelscope._native.trace import matmuls
from kernelscope.frames.curves import curves
from kernelscope.frames.means import metric_summary
from kernelscope.frames.metric_tables import MOST_COLUMNS, metric_tables, readable
from kernelscope.frames.names import DURATION
from kernelscope.reporting import wall_time, wording
from kernelscope.reporting.sites import site_totals


def sections(tables: Tables, top: int, *, with_advice: bool = True) -> Iterator[str]:
    """A profile's tables and call trees, with at most `top` rows each."""
    advice = wall_time.advice(tables) if with_advice else ""
    yield from filter(None, [wall_time.parts(tables), advice])
    if tables.row_count("activities"):
        yield from _totals(tables, top)
    if tables.row_count("sampled_kernels"):
        yield hotspots.tree(tables, top).rstrip()


def _totals(tables: Tables, top: int) -> Iterator[str]:
    kernels, groups = totals(tables, By.KERNEL | By.FUNCTOR)
    kernels = wording.with_functors(kernels)
    yield _headline(tables, kernels)
    yield _table(kernels, "Kernel", kernels["label"], top, group_count(groups))
    # One more, as the largest may be the launches outside any range.
    ranges, of_launch = totals(tables, By.ANNOTATION, min(top, len(groups)) + 1)
    if any(ranges["annotation"]):
        names = np.where(ranges["annotation"] == "", "(outside any range)", ranges["annotation"])
        yield _table(ranges, "NVTX range", names, top, group_count(of_launch))
    if tables.row_count("sites"):
        yield from _by_site(tables, top)
        yield from _matmuls(tables, top)
    if tables.row_count("metrics") > 1:
        yield _metrics(tables, kernels["label"], groups, top)
    yield from filter(None, [_over_time(tables)])


def _by_site(tables: Tables, top: int) -> Iterator[str]:
    for title, groups, names, count in site_totals(tables, top):
        yield _table(groups, title, names, top, count)


def _matmuls(tables: Tables, top: int) -> Iterator[str]:
    found = matmuls(tables)
    if not (count := len(found["calls"])):
        return
    columns = {
        "Total ms": found["total_ns"] / 1e6,
        "Calls": found["calls"],
        "TFLOP/s": found["flops_per_second"] / 1e12,
        **({"GPU": found["gpu"]} if len(set(found["gpu"])) > 1 else {}),
        "Operator and shapes": found["operation"] + " " + found["shapes"],
    }
    text = format_table({name: cells[:top] for name, cells in columns.items()}).rstrip()
    yield text + (f"\nand {count - top:,} more" if count > top else "")


def warnings(tables: Tables) -> list[str]:
    messages = dict.fromkeys(tables["warnings"]["message"])
    return [f"Warning: {visible(message)}" for message in messages]


def _headline(tables: Tables, kernels: Columns) -> str:
    launches = counted(int(kernels["launches"].sum()), "launch", "launches")
    names = counted(len(set(kernels["label"])), "kernel")
    cards = ", ".join(filter(None, dict.fromkeys(kernels["gpu"])))
    processes = tables["processes"]
    ranks = set(processes["rank"].tolist()) - {NONE}
    where = f" on {cards}" if cards else ""
    if len(processes["pid"]) > 1:
        where += f", in {len(processes['pid'])} processes"
        where += f" ({counted(len(ranks), 'rank')})" if ranks else ""
    total = format_duration(np.nansum(kernels["total_ns"]))
    took = f" took {total}" if kernels["timed"].any() else ""
    return visible(f"{launches} of {names}{took}{where}.")


def _table(groups: Columns, title: str, names: NDArray[Any], top: int, count: int) -> str:
    columns = {
        "Share %": groups["share_pct"].round(1),
        "Total ms": groups["total_ns"] / 1e6,
        "Launches": groups["launches"],
        "Median us": groups["median_ns"] / 1e3,
        "Min us": groups["min_ns"] / 1e3,
        "Max us": groups["max_ns"] / 1e3,
    }
    if (groups["slowest_rank"] != NONE).any():
        rank = groups["slowest_rank"]
        columns["Slowest rank"] = np.where(rank == NONE, np.nan, rank)
        columns["Its ms"] = groups["slowest_rank_ns"] / 1e6
    if len(set(groups["gpu"])) > 1:
        columns["GPU"] = groups["gpu"]
    columns[title] = names  # last, as some run to hundreds of characters
    text = format_table({name: cells[:top] for name, cells in columns.items()}).rstrip()
    if count > top:
        text += f"\nand {count - top:,} more"
        if shown := np.nansum(groups["share_pct"][:top]):
            text += f", with {max(100 - shown, 0):.1f}% of the time"
    return text


def _metrics(tables: Tables, kernels: NDArray[Any], groups: NDArray[np.int64], top: int) -> str:
    metrics = tables["metrics"]
    rows = np.flatnonzero(metrics["name"] != DURATION).tolist()
    names, units = metrics["name"][rows].tolist(), metrics["unit"][rows].tolist()
    means = [metric_summary(tables, row, groups, len(kernels))["mean"] for row in rows]
    if len(rows) > MOST_COLUMNS:
        shown = min(top, MOST_COLUMNS)
        text = metric_tables(names, units, list(kernels[:shown]), np.array(means)[:, :shown])
    else:
        columns = {
            f"{name} ({unit})" if unit else name: cells[:top]
            for name, unit, cells in zip(names, units, means, strict=True)
        }
        text = format_table({**columns, "Kernel": kernels[:top]}).rstrip()
    return f"The mean of one launch:\n{text}{_grouped_launches(tables)}"


def _grouped_launches(tables: Tables) -> str:
    sampled = tables["sampled_totals"]
    if not len(sampled["metric"]):
        return ""
    is_grouped = (sampled["reason"] != "") & ~np.isnan(sampled["value"])
    count = int(np.bincount(sampled["metric"], sampled["launches"] * is_grouped).max())
    if not count:
        return ""
    return (
        f"\nThat leaves out {counted(count, 'launch', 'launches')} that the samples can't tell "
        "apart.\nsampled_totals() has their groups' values, and a shorter --sample-interval-ns "
        "makes smaller groups."
    )


def _over_time(tables: Tables) -> str:
    rows = []
    for curve in curves(tables):
        known = np.isfinite(curve.value)
        if known.any():
            value, length = curve.value[known], (curve.end - curve.start)[known]
            figures = (float(np.average(value, weights=length)), float(value.max()))
            ordinal = tables.column("devices", "ordinal")[curve.device]
            rows.append((curve.title, *(readable(one, curve.unit) for one in figures), ordinal))
    if not rows:
        return ""
    columns = dict(
        zip(
            ("Over time", "Mean", "Highest", "GPU"), map(list, zip(*rows, strict=True)), strict=True
        )
    )
    if len(set(columns["GPU"])) == 1:
        del columns["GPU"]
    return format_table(columns).rstrip()
