"""A profile at a glance, as text and for notebooks."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kernelscope._base.text import number, visible
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns, format_table
from kernelscope.frames import names, values
from kernelscope.frames.joins import object_array
from kernelscope.frames.notes import warning_messages
from kernelscope.frames.processed import processed_frame
from kernelscope.frames.raw import read_raw

_MOST_NOTEBOOK_ROWS = 200
_MOST_LISTED_METRICS = 8
_MOST_LISTED_SAMPLED = 4


@dataclass
class Overview:
    title: str
    columns: Columns
    notes: list[str]
    grouped: str = ""
    """The means in sections, which stand for the columns where there are many metrics."""

    def _is_empty(self) -> bool:
        return len(self.columns["Mean"]) == 0

    def to_text(self) -> str:
        table = "No kernel was measured." if self._is_empty() else self.grouped
        table = table or format_table(self.columns)
        return "\n".join([visible(self.title), table.rstrip(), *map(visible, self.notes)])

    def to_html(self) -> str:
        if self.grouped:
            table = f"<pre>{html.escape(self.grouped)}</pre>"
        else:
            table = pd.DataFrame(self.columns).to_html(
                index=False, border=0, na_rep="", float_format=number, max_rows=_MOST_NOTEBOOK_ROWS
            )
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"<div><p><b>{html.escape(self.title)}</b></p>{table}{notes}</div>"


def _texts(column: "pd.Series[Any]") -> NDArray[Any]:
    return object_array(cell if isinstance(cell, str) else "" for cell in column)


def _arguments(column: "pd.Series[Any]") -> NDArray[Any]:
    if column.dtype.kind == "i":
        return column.to_numpy()
    encoder = values.Encoder()
    return object_array(str(values.decode(encoder.encode(cell))) for cell in column)


def _title(tables: Tables, frame: pd.DataFrame) -> str:
    title = tables.setting("function") or "Kernels"
    if cards := ", ".join(filter(None, frame["GPU"].dropna().unique())):
        title += f" on {cards}"
    metrics = frame["Metric"].unique()
    return f"{title}: {metrics[0]}" if len(metrics) == 1 else title


def _notes(tables: Tables, frame: pd.DataFrame) -> list[str]:
    failures = frame[names.FAILURE_REASON].dropna() if names.FAILURE_REASON in frame else ()
    return [
        *(f"Failed: {reason}" for reason in dict.fromkeys(failures)),
        *(f"Warning: {message}" for message in warning_messages(tables)),
    ]


def _has_many_metrics(tables: Tables, frame: pd.DataFrame) -> bool:
    """The set "sampled" is the one set that is no longer than a list of the user's own."""
    sampled = np.count_nonzero(tables.column("metrics", "source") == "sampled")
    return bool(frame["Metric"].nunique() > _MOST_LISTED_METRICS or sampled > _MOST_LISTED_SAMPLED)


def _grouped(frame: pd.DataFrame, labels: Columns) -> str:
    """`labels` are the columns that tell the frame's rows of one metric apart."""
    from kernelscope.frames.metric_tables import metric_tables

    titles = [
        ", ".join(
            f"{name}={cell}" if name in frame.attrs["parameters"] else cell
            for name, cell in zip(labels, row, strict=True)
            if cell != ""
        )
        for row in zip(*labels.values(), strict=True)
    ]
    row, metrics = pd.factorize(frame["Metric"])
    # Arguments may differ and read alike, as 1 and "1" do.
    repeats = pd.Series(row).groupby([np.array(titles, object), row]).cumcount()
    column, distinct = pd.MultiIndex.from_arrays([titles, repeats]).factorize()
    means = np.full((len(metrics), len(distinct)), np.nan)
    means[row, column] = frame["AvgValue"]
    units = _texts(frame["Unit"])[np.unique(row, return_index=True)[1]]
    return metric_tables(list(metrics), list(units), [title for title, _ in distinct], means)


def overview(
    tables: Tables,
    frame: pd.DataFrame,
    arguments: list[object] | None = None,
    collected: list[object] | None = None,
) -> Overview:
    """The main columns of the processed frame. A normalised one gives both means and ratios."""
    ratios = None
    if tables.setting("normalize_against") is not None:
        ratios = frame["AvgValue"].to_numpy()
        frame = processed_frame(read_raw(tables, arguments, collected), None)
    is_sweep = tables.row_count("results") > 0
    columns = {}
    if frame["Annotation"].astype(bool).any():
        columns["Annotation"] = _texts(frame["Annotation"])
    columns.update({name: _arguments(frame[name]) for name in frame.attrs["parameters"]})
    if not is_sweep:
        columns["Kernel"] = _texts(frame["Kernel"])
    columns.update({n: _texts(frame[n]) for n in ("GPU", "Metric") if frame[n].nunique() > 1})
    labels = {name: cells for name, cells in columns.items() if name != "Metric"}
    has_many = _has_many_metrics(tables, frame) and ratios is None
    grouped = _grouped(frame, labels) if has_many else ""
    figures = {
        "Mean": frame["AvgValue"].to_numpy(),
        "Unit": _texts(frame["Unit"]),
        "StdDev %": frame["RelativeStdDevPct"].to_numpy().round(2),
        "Min": frame["MinValue"].to_numpy(),
        "Max": frame["MaxValue"].to_numpy(),
        "Runs" if is_sweep else "Launches": frame["NumRuns"].to_numpy(),
    }
    if ratios is not None:
        figures[f"vs {tables.setting('normalize_against')}"] = ratios
    for heading, cells in figures.items():
        # A parameter may have taken the heading.
        columns[f"{heading} " if heading in columns else heading] = cells
    if is_sweep:
        columns["Kernel"] = _texts(frame["Kernel"])
    return Overview(_title(tables, frame), columns, _notes(tables, frame), grouped)
