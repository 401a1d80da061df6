"""The page of a profile."""

from pathlib import PurePosixPath

import numpy as np

from kernelscope._native.findings import findings
from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns
from kernelscope._native.totals import By, totals
from kernelscope.reporting import wording
from kernelscope.reporting.html import render
from kernelscope.reporting.inspection import Inspection
from kernelscope.reporting.model import Page
from kernelscope.reporting.sections import (
    conditions,
    explanation,
    hotspots,
    kernels,
    limits,
    sweep,
    timeline,
    wall_time,
)


def profile_page(tables: Tables, explained: Columns | None = None) -> str:
    return render(describe_profile(tables, explained))


def describe_profile(tables: Tables, explained: Columns | None = None) -> Page:
    """A profile with only times is not explained, unless `explained` has its findings."""
    by_kernel, groups = totals(tables, By.KERNEL | By.FUNCTOR)
    found = findings(tables, by_kernel)
    by_kernel = wording.with_functors(by_kernel)
    inspection = Inspection(tables, explained or found)
    sections = (
        sweep.section(tables, found),
        wall_time.section(tables),
        kernels.section(tables, by_kernel, groups, found),
        timeline.section(tables, inspection),
        explanation.section(inspection),
        hotspots.section(tables, found, inspection),
        *limits.sections(tables, found),
        conditions.section(tables, found),
    )
    return Page(
        _title(tables),
        _subtitle(tables),
        _figures(tables, by_kernel),
        [section for section in sections if section],
    )


def _title(tables: Tables) -> str:
    program, *arguments = conditions.command(tables).split() or ["Kernels"]
    command = " ".join([PurePosixPath(program).name, *arguments])
    return wording.name(tables.setting("function") or command, 72)


def _subtitle(tables: Tables) -> str:
    cards = ", ".join(filter(None, dict.fromkeys(tables["devices"]["name"])))
    created = (tables.setting("created") or "").replace("T", " ").replace("Z", " UTC")
    origin = tables.setting("imported_from")
    return wording.label(cards, created, f"imported from {origin}" if origin else "")


def _figures(tables: Tables, by_kernel: Columns) -> dict[str, str]:
    ranks = set(tables["processes"]["rank"].tolist()) - {NONE}
    counts = {
        "Launches": int(by_kernel["launches"].sum()),
        "Kernels": len(set(by_kernel["label"]) - {""}),
        "Configs": tables.row_count("configs") if tables.row_count("parameters") else 0,
        "Ranks": len(ranks),
    }
    figures = {title: wording.whole(count) for title, count in counts.items() if count}
    if not by_kernel["timed"].any():
        return figures
    return {"Kernel time": wording.duration(np.nansum(by_kernel["total_ns"])), **figures}
