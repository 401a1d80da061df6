"""The page of a comparison."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kernelscope.comparison import findings, views
from kernelscope.reporting import tables, wording
from kernelscope.reporting.html import render
from kernelscope.reporting.model import Finding, Page, Section, Tone, Widget
from kernelscope.reporting.tables import Column

if TYPE_CHECKING:
    from kernelscope.comparison.result import ProfileComparison, Row

_MOST_DRAWN = 40
_MOST_FINDINGS_OF_A_KIND = 2
_TONES: dict[str, Tone] = {"slower": "bad", "faster": "good", "higher": "plain", "lower": "plain"}


def comparison_page(comparison: ProfileComparison) -> str:
    old, new = comparison.names
    rows = sorted(comparison._shown_rows(), key=_importance, reverse=True)
    changes = Section(
        "changes",
        "Changes",
        "Ratios are new over old, with 95% intervals. A change within "
        f"{100 * comparison.margin:g}% counts as the same.",
        [*_chart(rows, comparison.margin), tables.tabs(_table(rows, comparison.unit))],
        list(_findings(comparison, rows)),
    )
    verdicts = Counter(row.verdict for row in rows).most_common()
    figures = {
        "Old kernel time": wording.duration(comparison.old_total_ns),
        "New kernel time": wording.duration(comparison.new_total_ns),
        **{verdict.capitalize(): wording.whole(count) for verdict, count in verdicts},
    }
    page = Page(
        f"{wording.name(new, 80)} against {wording.name(old, 80)}",
        wording.label(comparison.metric, comparison.unit),
        {title: figure for title, figure in figures.items() if figure},
        [
            changes,
            *_parts(comparison),
            *findings.sections(comparison.baseline.tables, comparison.profile.tables),
            *_functions(comparison),
        ],
    )
    return render(page)


def _is_drawable(row: Row) -> bool:
    return 0 < row.ratio < math.inf


def _importance(row: Row) -> tuple[bool, bool, float]:
    change = abs(math.log(row.ratio)) if _is_drawable(row) else 0
    return row.verdict == "failed", row.verdict in _TONES, change


def _label(row: Row, most: int = 60) -> str:
    return wording.label(row.annotation, row.config, "" if row.config else row.kernel, most=most)


def _ratio(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"


def _interval(row: Row) -> str:
    return " to ".join(filter(None, map(_ratio, row.ci95)))


def _evidence(row: Row, unit: str) -> str:
    change = f"From {wording.amount(row.old, unit)} to {wording.amount(row.new, unit)}"
    if not _interval(row):
        return f"{change}."
    return f"{change}, a ratio of {_ratio(row.ratio)} ({_interval(row)})."


def _findings(comparison: ProfileComparison, rows: list[Row]) -> Iterator[Finding]:
    if failed := [row for row in rows if row.verdict == "failed"]:
        headline = f"No new value for {len(failed):,} of {len(rows):,}"
        yield Finding("Failed", headline, f"The first is {_label(failed[0])}.", "bad")
    for remark in views.remarks(comparison):
        headline, _, detail = wording.name(remark, 1_000).partition(". ")
        yield Finding("Note", headline.removesuffix("."), detail, "warning")
    for verdict, tone in _TONES.items():
        for row in [row for row in rows if row.verdict == verdict][:_MOST_FINDINGS_OF_A_KIND]:
            headline = f"{_label(row)} is {verdict}"
            yield Finding(verdict.capitalize(), headline, _evidence(row, comparison.unit), tone)
    if not comparison.withheld and not any(row.verdict in _TONES for row in rows):
        yield Finding("Result", "No change is certain", f"In all: {views.summary(comparison)}.")


def _chart(rows: list[Row], margin: float) -> Iterator[Widget]:
    drawable = list(filter(_is_drawable, rows))
    points = [
        {
            "label": _label(row, 300),  # the chart shortens it to fit
            "ratio": row.ratio,
            "interval": row.ci95 if all(0 < end < math.inf for end in row.ci95) else None,
            "verdict": row.verdict,
            "text": [_label(row), f"{_ratio(row.ratio)}, {row.verdict}", _interval(row)],
        }
        for row in sorted(drawable[:_MOST_DRAWN], key=lambda row: -row.ratio)
    ]
    if points:
        omitted = len(drawable) - len(points)
        yield {"type": "ratios", "points": points, "margin": margin, "omitted": omitted}


def _table(rows: list[Row], unit: str) -> Widget:
    units = [unit] * len(rows)
    lows = [row.ci95[0] for row in rows]
    return tables.table(
        "Results",
        Column("Annotation", [row.annotation for row in rows]),
        Column("Config", [row.config for row in rows]),
        tables.names("Kernel", [row.kernel for row in rows]),
        Column("Verdict", [row.verdict for row in rows], style="badge"),
        tables.amounts("Old", [row.old for row in rows], units),
        tables.amounts("New", [row.new for row in rows], units),
        tables.figures("Ratio", [row.ratio for row in rows], _ratio),
        Column("95% interval", lows, style="number", texts=lambda at: _interval(rows[at])),
        tables.counts("Old count", [row.old_count for row in rows]),
        tables.counts("New count", [row.new_count for row in rows]),
    )


def _signed(ns: float) -> str:
    return "+" * (ns > 0) + wording.duration(ns)


def _parts(comparison: ProfileComparison) -> Iterator[Section]:
    if len(comparison.parts) < 2:
        return
    wall, *changes = comparison.parts
    table = tables.table(
        "Parts",
        tables.names("Part", list(map(views.part_title, changes))),
        tables.times("Old", [change.old_ns for change in changes]),
        tables.times("New", [change.new_ns for change in changes]),
        tables.figures("Change", [change.new_ns - change.old_ns for change in changes], _signed),
    )
    introduction = f"{views.wall_sentence(wall)} These parts changed by over 1% of it."
    yield Section("parts", "Modules, operators and gaps", introduction, [tables.tabs(table)])


def _functions(comparison: ProfileComparison) -> Iterator[Section]:
    if not (changes := comparison.functions):
        return
    paths = [change.call_path.replace(";", " > ") for change in changes]
    table = tables.table(
        "Own time",
        Column("Annotation", [change.annotation for change in changes]),
        Column("Config", [change.config for change in changes]),
        tables.names("Function", paths),
        tables.times("Old", [change.old_ns for change in changes]),
        tables.times("New", [change.new_ns for change in changes]),
        tables.figures("Change", [change.new_ns - change.old_ns for change in changes], _signed),
    )
    old, new = map(wording.duration, (changes[0].old_ns, changes[0].new_ns))
    finding = Finding(
        "Function",
        f"{wording.name(paths[0], 120)} changed the most",
        f"Its own time in a launch went from {old} to {new}.",
    )
    introduction = "Those whose own time in a launch changed by more than the sampling noise."
    yield Section("functions", "Functions", introduction, [tables.tabs(table)], [finding])
