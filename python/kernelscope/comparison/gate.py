"""`--fail-above`: whether a comparison should stop a build."""

import math
from typing import NamedTuple

from kernelscope.comparison.judging import Comparison, Row
from kernelscope.formats.source import visible

PASSED, REGRESSED, UNDECIDED = 0, 1, 2


class Outcome(NamedTuple):
    exit_code: int
    message: str


def apply_gate(comparison: Comparison, threshold: float, *, higher_is_better: bool) -> Outcome:
    """What can't be judged doesn't pass, or a build would stay green without being checked."""

    def is_past(row: Row) -> bool:
        return row.ratio < 1 - threshold if higher_is_better else _grew(row, 1 + threshold)

    rows, limit = comparison.rows, f"{100 * threshold:g}%"
    worse = ("faster", "lower") if higher_is_better else ("slower", "higher")
    if comparison.withheld:
        return Outcome(UNDECIDED, "Can't judge profiles that were measured differently.")
    if failed := sum(row.verdict == "failed" for row in rows):
        return Outcome(REGRESSED, f"Failed: {failed} of {len(rows)} no longer have a value.")
    if past := [row for row in rows if row.verdict in worse and is_past(row)]:
        worst = (min if higher_is_better else max)(past, key=lambda row: row.ratio)
        name = visible(", ".join(filter(None, (worst.annotation, worst.config, worst.kernel))))
        return Outcome(
            REGRESSED,
            f"Failed: {len(past)} of {len(rows)} got worse by more than {limit}. The worst: {name}",
        )
    if not any(row.old_count and row.new_count for row in rows):
        return Outcome(UNDECIDED, "Can't judge: the profiles have no value in common.")
    doubtful = [row for row in rows if row.verdict == "inconclusive" and is_past(row)]
    unjudged = [row for row in doubtful if math.isnan(row.ci95[0])]
    if unjudged and not _are_negligible(unjudged, comparison):
        return Outcome(
            UNDECIDED,
            f"Can't judge: {len(unjudged)} of {len(rows)} are past {limit} with no interval.",
        )
    caveat = f" Past it, but inconclusive: {len(doubtful)}." if doubtful else ""
    return Outcome(PASSED, f"Passed: nothing is surely worse by more than {limit}.{caveat}")


def _are_negligible(rows: list[Row], comparison: Comparison) -> bool:
    """Nearly every program has small kernels that run once, and chance alone moves some."""
    change_ns = sum(abs(row.new - row.old) * row.new_count for row in rows)
    return change_ns <= comparison.margin * comparison.old_total_ns


def _grew(row: Row, factor: float) -> bool:
    """Also from zero, which has no ratio."""
    return row.ratio > factor or (row.old == 0 and row.new > 0)
