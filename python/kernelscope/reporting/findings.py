"""The rows of the findings table that a page leads with."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kernelscope._native.library import NONE
from kernelscope._native.table import Columns
from kernelscope.reporting import wording
from kernelscope.reporting.model import Finding, Tone

_TONES: dict[str, Tone] = {"failure": "bad", "warning": "warning"}


def cards(found: Columns, *scopes: str, subjects: Iterable[int] = (NONE,)) -> list[Finding]:
    """Those about these subjects whose rules have a topic."""
    is_shown = np.isin(found["scope"], scopes) & (found["topic"] != "")
    rows = (np.flatnonzero(is_shown & (found["subject"] == subject)) for subject in subjects)
    return [card(found, row) for own in rows for row in own.tolist()]


def message(found: Columns, row: int) -> str:
    return " ".join(filter(None, [found["detail"][row], found["advice"][row]]))


def card(found: Columns, row: int) -> Finding:
    """Without a headline, the first sentence is one."""
    headline, detail = found["headline"][row], message(found, row)
    if not headline:
        headline, _, detail = wording.name(detail, 500).partition(". ")
        headline = headline.removesuffix(".")
    tone = _TONES.get(found["kind"][row], "plain")
    code = wording.name(found["source"][row], 160)
    return Finding(found["topic"][row], headline, detail.strip(), tone, code)


def rows_with_gains(found: Columns) -> NDArray[np.intp]:
    """The rows of `explain` that have a gain, known or not. The most time saved comes first."""
    has_gain = (found["kind"] == "flaw") | ~np.isnan(found["speedup"])
    return np.flatnonzero((found["scope"] == "kernel") & has_gain)


def heading_rows(found: Columns) -> NDArray[np.intp]:
    """The row of each explained kernel, with the most time first."""
    rows = np.flatnonzero((found["scope"] == "kernel") & (found["rule"] == "kernel-time"))
    return rows[np.argsort(-found["time_ns"][rows], kind="stable")]
