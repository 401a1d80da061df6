"""The raw frame: a row for each sample of each metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns
from kernelscope.frames import names, values
from kernelscope.frames.cells import typed_column
from kernelscope.frames.joins import Ids, first_rows, follow, group, number, object_array
from kernelscope.frames.launches import RegionLaunches, launch_rows, measured_metrics


@dataclass(repr=False, eq=False)  # making those methods would cost each first sweep
class Raw:
    """The raw frame's columns, and what processing them needs to know."""

    columns: Columns
    config: Ids
    """Equal for rows whose arguments are equal."""
    parameters: list[str]
    unhashable: list[str] = field(default_factory=list)
    collectors: dict[str, str] = field(default_factory=dict)
    """Each collector's scope."""
    by_kernel: bool = False
    """Whether the rows are single launches, so that an annotation may have several kernels."""

    def to_frame(self) -> pd.DataFrame:
        frame = make_frame(self.columns)
        frame.attrs.update(parameters=list(self.parameters), collectors=dict(self.collectors))
        return frame


def make_frame(columns: dict[str, Any]) -> pd.DataFrame:
    """pandas would turn None among texts into NaN, and dates into its own type."""

    def kept(name: str, cells: Any) -> Any:
        if name in names.RESERVED or cells.dtype != object:
            return cells
        is_text = all(type(cell) is str for cell in cells)
        return cells if is_text else pd.Series(cells, dtype=object)

    return pd.DataFrame({name: kept(name, cells) for name, cells in columns.items()})


class _Rows(NamedTuple):
    """What each row of the frame refers to."""

    region: Ids
    metric: Ids
    device: Ids
    kernel: NDArray[Any]
    value: NDArray[np.float64]


def _result_rows(tables: Tables, regions: Columns) -> _Rows:
    results = tables["results"]
    region, metric = results["region"], results["metric"]
    order = np.lexsort(
        (
            regions["run"][region],
            regions["config"][region],
            pd.factorize(regions["annotation"])[0][region],
            (tables.column("metrics", "source") == "derived")[metric],
        )
    )
    region = region[order]
    launches = RegionLaunches(tables)
    kernel = np.where(regions["status"] == "failed", names.FAILED_KERNEL, launches.kernel_names())
    device = launches.devices(regions["device"])
    return _Rows(region, metric[order], device[region], kernel[region], results["value"][order])


def _launch_rows(tables: Tables, regions: Columns) -> _Rows:
    from kernelscope._native.totals import By, totals  # which a sweep would only wait for

    activities, metrics = tables["activities"], measured_metrics(tables["metrics"])
    rows = launch_rows(activities)
    rows = rows[~follow(regions["status"] == "failed", activities["region"][rows], False)]
    by_metric = np.array([tables.metric_values(metric)[rows] for metric in metrics])
    metric = np.tile(np.array(metrics, np.int64), len(rows))
    rows = np.repeat(rows, len(metrics))
    kernels, of_activity = totals(tables, By.KERNEL)
    kernel = follow(kernels["label"], of_activity[rows], "")
    region, device = activities["region"][rows], activities["device"][rows]
    return _Rows(region, metric, device, kernel, by_metric.T.ravel())


def _nan_if_empty(texts: NDArray[Any]) -> NDArray[Any]:
    return np.where(texts == "", np.nan, texts)


def _clock(cells: Ids, device: Ids) -> NDArray[Any]:
    khz = follow(cells, device, NONE)
    return np.where(khz == NONE, np.nan, khz) if (khz == NONE).any() else khz


def _fixed_columns(tables: Tables, regions: Columns, rows: _Rows) -> Columns:
    metrics, devices = tables["metrics"], tables["devices"]
    return {
        "Annotation": follow(regions["annotation"], rows.region, ""),
        "Value": rows.value,
        "Metric": metrics["name"][rows.metric],
        "Kernel": _nan_if_empty(rows.kernel),
        "GPU": follow(devices["name"], rows.device, np.nan),
        "Host": follow(tables.column("processes", "host")[devices["process"]], rows.device, np.nan),
        "ComputeClock": _clock(devices["sm_clock_khz"], rows.device),
        "MemoryClock": _clock(devices["memory_clock_khz"], rows.device),
        "Unit": _nan_if_empty(metrics["unit"])[rows.metric],
    }


def _extra_columns(tables: Tables, regions: Columns, rows: _Rows) -> Columns:
    columns = {}
    uuids = tables.column("devices", "uuid")
    if len(set(follow(uuids, np.unique(rows.device), "")) - {""}) > 1:
        columns[names.DEVICE_UUID] = follow(uuids, rows.device, np.nan)
    if follow(regions["status"] == "failed", rows.region, False).any():
        columns[names.FAILURE_REASON] = follow(
            _nan_if_empty(regions["reason"]), rows.region, np.nan
        )
    return columns


def _decoded(texts: NDArray[Any]) -> NDArray[np.object_]:
    value_of = {text: values.decode(text) for text in set(texts)}
    return object_array(value_of[text] for text in texts)


def _pick(cells: NDArray[np.object_], rows: Ids) -> NDArray[Any]:
    """A column of the cells at `rows`, with None where one is KS_NONE."""
    used, positions = np.unique(rows, return_inverse=True)
    return typed_column(follow(cells, used, None).tolist())[positions]


def _collected_rows(collected: Columns, regions: Columns, wanted: NDArray[np.bool_]) -> Ids:
    """For each region, the row that holds what one collector gave for it."""
    rows = np.flatnonzero(wanted)
    regions = {**regions, "region": np.arange(len(regions["run"]))}
    keys = [key for key in ("config", "run", "region") if (collected[key][rows] != NONE).any()]
    if not keys:
        return np.full(len(regions["run"]), rows[0])
    groups, firsts = group(*(np.concatenate((collected[key][rows], regions[key])) for key in keys))
    match = firsts[groups[len(rows) :]]
    return follow(rows, np.where(match < len(rows), match, NONE), NONE)


def _add_collectors(
    raw: Raw, tables: Tables, regions: Columns, region: Ids, live: Sequence[object] | None
) -> None:
    collected = tables["collected"]
    cells = _decoded(collected["value"]) if live is None else object_array(live)
    raw.collectors = dict(zip(collected["name"], collected["scope"], strict=True))
    for name in raw.collectors:
        rows = _collected_rows(collected, regions, collected["name"] == name)
        raw.columns[name] = _pick(cells, follow(rows, region, NONE))


def _add_parameters(raw: Raw, tables: Tables, config: Ids, live: Sequence[object] | None) -> None:
    arguments, count = tables["arguments"], tables.row_count("configs")
    # Rows are grouped by what was stored, as the function may have changed its arguments since.
    stored = _decoded(arguments["value"])
    cells = stored if live is None else object_array(live)
    keys = number(map(values.group_key, stored))
    config_keys = []
    for parameter, name in enumerate(raw.parameters):
        wanted = arguments["parameter"] == parameter
        rows = first_rows(arguments["config"], count, wanted)
        raw.columns[name] = _pick(cells, follow(rows, config, NONE))
        config_keys.append(follow(keys, rows, NONE))
        if not all(map(values.is_hashable, stored[wanted])):
            raw.unhashable.append(name)
    labels = tables.column("configs", "label")
    if not raw.parameters and labels.any():
        # A C program labels its configs, and need not name their parameters.
        raw.parameters = ["Config"]
        raw.columns["Config"] = follow(labels, config, "")
    raw.config = follow(group(*config_keys or [number(labels)])[0], config, NONE)


def read_raw(
    tables: Tables,
    arguments: Sequence[object] | None = None,
    collected: Sequence[object] | None = None,
) -> Raw:
    """`arguments` and `collected` are the objects behind those tables' rows, if they are alive."""
    regions = tables["regions"]
    by_kernel = tables.row_count("results") == 0
    rows = _launch_rows(tables, regions) if by_kernel else _result_rows(tables, regions)
    config = follow(regions["config"], rows.region, NONE)
    parameters = list(tables.column("parameters", "name"))
    raw = Raw(_fixed_columns(tables, regions, rows), config, parameters, by_kernel=by_kernel)
    _add_collectors(raw, tables, regions, rows.region, collected)
    _add_parameters(raw, tables, config, arguments)
    raw.columns.update(_extra_columns(tables, regions, rows))
    return raw


def raw_from_frame(frame: pd.DataFrame, parameters: list[str]) -> Raw:
    """Columns that are neither the frame's own nor parameters are taken for collectors."""
    if missing := [n for n in ("Annotation", "Metric", "Value", *parameters) if n not in frame]:
        raise ValueError(
            f"The frame lacks the columns {missing}. It needs Annotation, Metric, Value and one "
            "for each of the function's parameters."
        )
    columns = {name: frame[name].to_numpy() for name in frame.columns}
    columns["Value"] = frame["Value"].to_numpy(np.float64, na_value=np.nan)
    keys = [number(map(values.group_key, columns[name])) for name in parameters]
    scopes = frame.attrs.get("collectors", {})
    others = [name for name in columns if name not in names.RESERVED and name not in parameters]
    return Raw(
        columns,
        config=group(*keys)[0] if keys else np.zeros(len(frame), np.int64),
        parameters=parameters,
        unhashable=[name for name in parameters if not all(map(values.is_hashable, columns[name]))],
        collectors={name: scopes.get(name, "run") for name in others},
    )
