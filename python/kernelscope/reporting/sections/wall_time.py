"""Where a whole program's wall time went, as its summary says."""

from kernelscope._native.profile import Tables
from kernelscope._native.trace import wall_time
from kernelscope.reporting.model import Section
from kernelscope.reporting.tables import Column, bars, table, tabs, times
from kernelscope.reporting.wall_time import PARTS, heading, step_sentences


def section(tables: Tables) -> Section | None:
    found = wall_time(tables)
    if not len(found["part"]):
        return None
    parts = table(
        "Parts",
        Column("Part", [PARTS[part] for part in found["part"]]),
        bars("Share", found["share_pct"]),
        times("Total", found["total_ns"]),
        bars("Share of a step", found["step_pct"]),
        times("In a step", found["step_ns"]),
    )
    introduction = " ".join([f"{heading(found)}.", *step_sentences(tables, found)])
    return Section("wall-time", "Wall time", introduction.replace(" us", " \u00b5s"), [tabs(parts)])
