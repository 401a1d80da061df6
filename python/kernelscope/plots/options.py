"""What a plot shows and how, checked as early as it can be."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Names = str | Iterable[str] | None
FileName = str | os.PathLike[str] | None

_FORMATS = ("png", "svg", "svgz", "pdf", "ps", "eps", "pgf", "jpg", "jpeg", "tif", "tiff", "webp")


class row_panel:
    """As a parameter's type annotation, gives each of its values a row of panels."""


class col_panel:
    """As a parameter's type annotation, gives each of its values a column of panels."""


def picture_path(filename: FileName) -> Path | None:
    if filename is None:
        return None
    if not isinstance(filename, str | os.PathLike):
        raise TypeError('A plot takes a file name first, as in @analyze.plot("plot.png").')
    path = Path(filename)
    path = path if path.suffix else path.with_suffix(".png")
    if path.suffix[1:].lower() not in _FORMATS:
        raise ValueError(f"The filename '{path}' must end in one of: {', '.join(_FORMATS)}.")
    return path


def name_list(option: str, names: Names) -> list[str]:
    """A lone name stands for a list of one."""
    if names is None:
        return []
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{option} takes a name or a list of names, not {names!r}.")
    return list(dict.fromkeys(listed))


@dataclass(frozen=True)
class Arrangement:
    """Which rows of the frame go to which panel, series and tick."""

    metrics: list[str]
    row_panels: list[str]
    col_panels: list[str]
    x_keys: list[str]
    variant_fields: list[str]
    variant_annotations: list[str]
    aggregates: list[str]

    @classmethod
    def of(cls, *, aggregates: list[str], **names: Names) -> Arrangement:
        lists = {option: name_list(option, given) for option, given in names.items()}
        metrics = [metric.strip() for metric in lists.pop("metric")]
        return cls(metrics=metrics, aggregates=aggregates, **lists)

    def __post_init__(self) -> None:
        if both := set(self.row_panels) & set(self.col_panels):
            raise ValueError(f"'{min(both)}' is in both row_panels and col_panels. Keep one.")

    def check_parameters(self, parameters: list[str]) -> None:
        for option in ("row_panels", "col_panels", "x_keys", "variant_fields"):
            for name in getattr(self, option):
                if name not in parameters:
                    raise ValueError(
                        f"{option} names '{name}', which is not a parameter. "
                        f"Choose from {parameters}."
                    )


@dataclass(frozen=True)
class Style:
    title: str
    ylabel: str
    plot_type: str
    plot_width: float
    plot_height: float
    annotate_points: bool
    show_grid: bool
    plot_callback: Callable[[Figure], object] | None

    def __post_init__(self) -> None:
        if self.plot_type not in ("line", "bar"):
            raise ValueError(f"plot_type must be 'line' or 'bar', not {self.plot_type!r}.")
        sizes = (self.plot_width, self.plot_height)
        if not all(isinstance(size, numbers.Real) and 0 < float(size) <= 100 for size in sizes):
            raise ValueError("plot_width and plot_height are a panel's inches, from 0 to 100.")
        if self.plot_callback is not None and not callable(self.plot_callback):
            raise TypeError("plot_callback must be a function that takes the Figure.")
