"""Finds a profile's launches, and those of each region."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns
from kernelscope.frames.joins import Ids, follow


def launch_rows(activities: Columns) -> Ids:
    """The activities that are kernels or whole ranges, as opposed to copies and memsets."""
    kinds = activities["kind"]
    return np.flatnonzero((kinds == "kernel") | (kinds == "range"))


def measured_metrics(metrics: Columns) -> list[int]:
    return [row for row, source in enumerate(metrics["source"]) if source != "derived"]


class RegionLaunches:
    """Each region's launches, as rows of the activities table in launch order."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._activities = tables["activities"]
        region = self._activities["region"]
        rows = launch_rows(self._activities)
        rows = rows[region[rows] != NONE]
        self._rows: Ids = rows[np.argsort(region[rows], kind="stable")]
        self.counts = np.bincount(region[rows], minlength=tables.row_count("regions"))
        self._starts = np.cumsum(self.counts) - self.counts
        self.firsts = follow(self._rows, np.where(self.counts > 0, self._starts, NONE), NONE)

    def of(self, region: int) -> Ids:
        start = int(self._starts[region])
        return self._rows[start : start + int(self.counts[region])]

    def kernel_names(self) -> NDArray[Any]:
        """For each region, the names of its kernels, joined by `|`."""
        of_activity = follow(self._tables.column("kernels", "name"), self._activities["kernel"], "")
        joined = follow(of_activity, self.firsts, "")
        shared: dict[str, str] = {}
        for region in np.flatnonzero(self.counts > 1).tolist():
            text = "|".join(of_activity[self.of(region)])
            joined[region] = shared.setdefault(text, text)
        return joined

    def devices(self, current: Ids) -> Ids:
        """Where each region's first kernel ran, which need not be its `current` device."""
        launched = follow(self._activities["device"], self.firsts, NONE)
        return np.where(launched == NONE, current, launched)
