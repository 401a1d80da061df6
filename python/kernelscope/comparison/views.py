"""A comparison as text, Markdown and JSON."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from kernelscope._base import documents
from kernelscope._base.text import number, visible
from kernelscope._native.table import format_duration, format_table
from kernelscope.reporting.wall_time import PARTS

if TYPE_CHECKING:
    from kernelscope.comparison.result import PartChange, ProfileComparison, Row

_Table = dict[str, list[str]]

_FIGURES = ("Old", "New", "Ratio", "95% interval", "Counts", "Change")
_JSON_MEMBERS = (
    *("metric", "unit", "margin", "rows", "functions", "differences", "withheld", "notes"),
    *("old_total_ns", "new_total_ns", "parts"),
)
_MOST_PARTS = 20
_MARKUP = re.compile(r"([\\`*_\[\]<>|~$&!#@:])")


def _amount(value: float, unit: str) -> str:
    if math.isnan(value):
        return "-"
    return format_duration(value) if unit == "ns" else number(value)


def _interval(row: Row) -> str:
    low, high = row.ci95
    return "-" if math.isnan(low) else f"{low:.3f} to {high:.3f}"


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> _Table:
    """Without the columns that are empty."""
    columns = zip(headings, zip(*rows, strict=True), strict=False)
    return {heading: list(cells) for heading, cells in columns if any(cells)}


def _kernel_table(comparison: ProfileComparison) -> _Table:
    headings = ("Annotation", "Config", "Old", "New", "Ratio", "95% interval", "Counts", "Verdict")
    return _table(
        (*headings, "Kernel"),
        (
            (
                *(row.annotation, row.config),
                *(_amount(value, comparison.unit) for value in (row.old, row.new)),
                *("-" if math.isnan(row.ratio) else f"{row.ratio:.3f}", _interval(row)),
                *(f"{row.old_count}, {row.new_count}", row.verdict, row.kernel),
            )
            for row in comparison._shown_rows()
        ),
    )


def _times(old_ns: float, new_ns: float) -> tuple[str, str, str]:
    old, new, change = map(format_duration, (old_ns, new_ns, new_ns - old_ns))
    return old, new, "+" * (new_ns > old_ns) + change


def _function_table(comparison: ProfileComparison) -> _Table:
    return _table(
        ("Annotation", "Config", "Old", "New", "Change", "Function"),
        (
            (
                *(change.annotation, change.config),
                *_times(change.old_ns, change.new_ns),
                change.call_path,
            )
            for change in comparison.functions
        ),
    )


def wall_sentence(wall: PartChange) -> str:
    old, new, _ = _times(wall.old_ns, wall.new_ns)
    subject = "The mean step" if wall.name == "step" else "The whole recording"
    return f"{subject} took {old} of wall time, and now {new}."


def part_title(part: PartChange) -> str:
    return PARTS[part.name] if part.kind in ("gpu", "gap") else f"{part.kind.title()} {part.name}"


def _part_blocks(wall: PartChange, *changes: PartChange) -> list[str | _Table]:
    rows = ((*_times(one.old_ns, one.new_ns), part_title(one)) for one in changes[:_MOST_PARTS])
    lead = " These parts of it changed most:" if changes else ""
    return [wall_sentence(wall) + lead, _table(("Old", "New", "Change", "Part"), rows)]


def summary(comparison: ProfileComparison) -> str:
    counts = Counter(row.verdict for row in comparison.rows)
    return ", ".join(f"{count} {word}" for word, count in counts.most_common()) or "no kernels"


def remarks(comparison: ProfileComparison) -> list[str]:
    differences = " ".join(comparison.differences)
    if comparison.withheld:
        cause = f"No verdicts. {differences} Measure both in one way, or insist with --force."
        return [cause, *comparison.notes]
    forced = [f"{differences} The verdicts may reflect that."] if differences else []
    return forced + comparison.notes


def _blocks(comparison: ProfileComparison) -> list[str | _Table]:
    old, new = comparison.names
    unit = f" ({comparison.unit})" if comparison.unit not in ("", "ns") else ""
    blocks: list[str | _Table] = [
        f"{comparison.metric}{unit}, {new} over {old}: {summary(comparison)}",
        _kernel_table(comparison),
    ]
    if comparison.old_total_ns > 0:
        totals = (_amount(ns, "ns") for ns in (comparison.old_total_ns, comparison.new_total_ns))
        blocks.append(f"All launches together took {', and now '.join(totals)}.")
    if comparison.parts:
        blocks += _part_blocks(*comparison.parts)
    if comparison.functions:
        blocks += ["Functions whose own time changed:", _function_table(comparison)]
    return [block for block in (*blocks, *remarks(comparison)) if block]


def _aligned(table: _Table) -> str:
    def to_the_right(heading: str, cells: list[str]) -> tuple[str, list[str]]:
        width = max(map(len, [heading, *cells])) if heading in _FIGURES else 0
        return heading.rjust(width), [cell.rjust(width) for cell in cells]

    return format_table(dict(map(to_the_right, table, table.values()))).rstrip("\n")


def as_text(comparison: ProfileComparison) -> str:
    blocks = _blocks(comparison)
    return (
        "\n\n".join(visible(one) if isinstance(one, str) else _aligned(one) for one in blocks)
        + "\n"
    )


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\1", visible(text))


def _code(text: str) -> str:
    """A code span, in which even GitHub makes no link or mention of a name."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " * ("`" in text)
    content = visible(text).replace("|", "\\|")
    return f"{fence}{padding}{content}{padding}{fence}" if text else ""


def _markdown_table(table: _Table) -> str:
    plain = (*_FIGURES, "Verdict")
    columns = [
        [heading, "---:" if heading in _FIGURES else "---"]
        + (cells if heading in plain else list(map(_code, cells)))
        for heading, cells in table.items()
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))


def as_markdown(comparison: ProfileComparison) -> str:
    blocks = _blocks(comparison)
    parts = (_escaped(one) if isinstance(one, str) else _markdown_table(one) for one in blocks)
    return "\n\n".join(parts) + "\n"


def as_dict(comparison: ProfileComparison) -> documents.Document:
    members = {key: getattr(comparison, key) for key in _JSON_MEMBERS}
    for key in ("rows", "functions", "parts"):
        members[key] = [row._asdict() for row in members[key]]
    old, new = comparison.names
    return documents.document("comparison", old=old, new=new, **members)


def as_json(comparison: ProfileComparison) -> str:
    return documents.as_json(as_dict(comparison))
