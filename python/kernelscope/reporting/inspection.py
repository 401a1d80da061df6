"""The findings, figures and machine code of the kernels with the most time."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from kernelscope._native.explain import inspect
from kernelscope._native.nvdisasm import find_nvdisasm
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns, Row, row_at
from kernelscope.reporting import wording
from kernelscope.reporting.findings import heading_rows, rows_with_gains
from kernelscope.reporting.model import Widget

MOST_KERNELS = 24

_MOST_RANKED = 10
_PANELS = {
    "units": "Load, of each unit's peak",
    "states": "Warp time, by state",
    "counted": "Opcodes, as counted",
    "sampled": "Opcodes, estimated from samples",
    "compiled": "Opcodes in the code, each counted once",
    "L1": "L1 and shared memory",
    "L2": "L2",
    "DRAM": "DRAM",
    "occupancy": "Occupancy of an SM",
    "launch": "Launch",
}
_RANKED = {"states", "counted", "sampled", "compiled"}
_UNITS: dict[str, Callable[[float], str]] = {
    "%": wording.percent,
    "byte": lambda count: wording.size(round(count)),
    "byte/s": lambda rate: f"{wording.number(rate / 1e9)} GB/s",
    "block": lambda count: wording.counted(round(count), "block"),
    "": lambda count: wording.whole(int(count)) if count.is_integer() else wording.number(count),
}


class Inspection:
    """Kernels go by their `subject` among the findings. Sampled ones are numbered first, in the
    order of the hotspots' kernels."""

    def __init__(self, profile: Tables, found: Columns) -> None:
        self._profile = profile
        self._found = {name: cells[found["scope"] == "kernel"] for name, cells in found.items()}
        rows = heading_rows(self._found)
        self.headings = [row_at(self._found, at) for at in rows[:MOST_KERNELS]]
        self.count = len(rows)
        self._subjects = [heading["subject"] for heading in self.headings]

    def findings(self, subject: int | None = None) -> Iterator[Row]:
        """Those with a gain, known or not, and the most time saved first."""
        found, rows = self._found, rows_with_gains(self._found)
        is_own = np.isin(found["subject"][rows], self._subjects if subject is None else subject)
        return (row_at(found, at) for at in rows[is_own].tolist())

    def notes(self, subject: int, rule: str | None = None) -> list[str]:
        """What is said of a kernel beside its findings, such as what could not be examined."""
        found = self._found
        is_note = (found["subject"] == subject) & (found["kind"] == "note")
        is_note &= found["rule"] == rule if rule else np.isnan(found["speedup"])
        parts = zip(found["evidence"][is_note], found["advice"][is_note], strict=True)
        return [f"{evidence} {advice}".strip() for evidence, advice in parts]

    @cached_property
    def nvdisasm(self) -> str | None:
        return find_nvdisasm()

    @cached_property
    def _tables(self) -> tuple[Columns, Columns]:
        return inspect(self._profile, self._subjects, self.nvdisasm)

    @property
    def code(self) -> Columns:
        return self._tables[1]

    def kernel(self, heading: Row) -> Widget:
        subject, figures = heading["subject"], self._tables[0]
        own = [row_at(figures, at) for at in np.flatnonzero(figures["subject"] == subject).tolist()]
        time = heading["evidence"].replace(" us", " \u00b5s")
        return {
            "subject": subject,
            "title": title(heading),
            "facts": wording.label(wording.place(heading), time, most=200),
            "findings": list(map(_finding, self.findings(subject))),
            "notes": [wording.name(note, 1_000) for note in self.notes(subject)],
            "panels": {
                group: _panel(group, rows)
                for group in _PANELS
                if (rows := [row for row in own if row["group"] == group])
            },
        }


def title(finding: Row) -> str:
    return wording.label(finding["kernel"], finding["annotation"], finding["config"])


def _finding(finding: Row) -> Widget:
    return {
        "rule": finding["rule"],
        "gain": finding["gain"],
        "gains": finding["speedup"] > 1,
        "place": wording.place(finding) * (finding["line"] > 0),
        "source": wording.name(finding["source"].strip(), 160),
        "evidence": finding["evidence"],
        "advice": finding["next_step"],
    }


def _panel(group: str, rows: list[Row]) -> Widget:
    """A row is a name, a figure, the width of its bar, and whether it is the limit."""
    if group in _RANKED:
        rows = sorted(rows, key=lambda row: -row["pct"])
        if rest := rows[_MOST_RANKED:]:
            share = sum(row["pct"] for row in rest)
            rows[_MOST_RANKED:] = [{**rest[0], "name": "other", "value": share, "pct": share}]
    return {
        "title": _PANELS[group],
        "rows": [
            (
                row["name"],
                _UNITS[row["unit"]](row["value"]),
                None if math.isnan(row["pct"]) else round(min(row["pct"], 100), 1),
                bool(row["is_limit"]),
            )
            for row in rows
        ],
    }
