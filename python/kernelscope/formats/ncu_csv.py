"""Reads `ncu --csv`, with a row for each metric (the default) or each launch (`--page raw`)."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from kernelscope._native.foreign import bare_name
from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables
from kernelscope.exceptions import FormatError
from kernelscope.formats.builder import DURATION, Builder, whole
from kernelscope.formats.notation import COMMA, POINT, choose_notation, not_a_number
from kernelscope.formats.sheet import Sheet
from kernelscope.formats.source import quoted
from kernelscope.formats.units import base_unit

SIGNATURE = ("Kernel Name",)

_LAUNCH_COLUMNS = (
    *("ID", "Process ID", "Process Name", "Host Name", "Kernel Name"),
    *("Stream", "Block Size", "Grid Size", "Device", "CC"),
)
_OF_PEAK = ".avg.pct_of_peak_sustained_"
_METRIC_OF_LABEL = {
    "GPU Speed Of Light Throughput: Duration": DURATION,
    "GPU Speed Of Light Throughput: Compute (SM) Throughput": f"sm__throughput{_OF_PEAK}elapsed",
    "Occupancy: Achieved Occupancy": f"sm__warps_active{_OF_PEAK}active",
    "Launch Statistics: Registers Per Thread": "launch__registers_per_thread",
}
_ATTRIBUTE = "device__attribute_"
_DEVICE_FACTS = {
    "sm_count": "multiprocessor_count",
    "l2_bytes": "l2_cache_size",
    "memory_bytes": "total_memory",
    "sm_clock_khz": "clock_rate",
    "memory_clock_khz": "memory_clock_rate",
    "memory_bus_bits": "global_memory_bus_width",
}
_RANGE = re.compile(r'"([^":]*):([^"]*)(?::[^":]*){6}"')
_UNNAMED_DOMAINS = ("<default domain>", "nsight-python")


class _Reading(NamedTuple):
    row: int
    metric: str
    unit: str
    cell: str


class _Launch:
    def __init__(self, columns: dict[str, str]) -> None:
        self.columns = columns
        self.values: dict[int, float] = {}
        self.numbers: dict[str, float] = {}
        self.card = columns["Device"] if _plain_number(columns["Device"]) is None else ""


def read_tables(sheet: Sheet) -> Tables:
    if not sheet.has("ID"):
        raise FormatError(
            "It has a Kernel Name column and no ID column, so it doesn't list single launches. "
            "Run `ncu --csv` without --print-summary."
        )
    readings = list(_long_readings(sheet) if sheet.has("Metric Name") else _raw_readings(sheet))
    builder = Builder()
    launches = _gather(sheet, readings, builder)
    if not any(launch.values for launch in launches):
        raise FormatError("It holds no metric with a number. Run ncu with --metrics or --set.")
    names = {full: bare_name(full) for full in {one.columns["Kernel Name"] for one in launches}}
    for launch in launches:
        _add_launch(builder, launch, names[launch.columns["Kernel Name"]])
    # A scaled time is printed with two decimals.
    power = max((base_unit(one.unit)[1] for one in readings if one.metric == DURATION), default=0)
    rounding = {"time_rounded_to_ns": str(10 ** (power - 2))} if power else {}
    return builder.finish(timer="ncu", imported_from="ncu", **rounding)


def _long_readings(sheet: Sheet) -> Iterator[_Reading]:
    if not (sheet.has("Metric Unit") and sheet.has("Metric Value")):
        raise FormatError("It lacks the Metric Unit or the Metric Value column. Export it whole.")
    sheet.check_rows_reach("Metric Value")
    columns = map(sheet.column, ("Section Name", "Metric Name", "Metric Unit", "Metric Value"))
    for row, (section, name, unit, cell) in enumerate(zip(*columns, strict=True)):
        if name:  # a rule's advice has none
            label = name if "__" in name else f"{section}: {name}"
            yield _Reading(row, _METRIC_OF_LABEL.get(label, label), unit, cell)


def _raw_readings(sheet: Sheet) -> Iterator[_Reading]:
    metrics = [(at, name.lower()) for at, name in enumerate(sheet.header) if "__" in name]
    if metrics:
        sheet.check_rows_reach(sheet.header[metrics[-1][0]])
    units = None
    for row, (cells, launch) in enumerate(zip(sheet.rows, sheet.column("ID"), strict=True)):
        if not launch:
            units = cells
        elif units is None:
            raise FormatError("The row of units under its header is missing. Export it whole.")
        else:
            yield from (_Reading(row, name, units[at], cells[at]) for at, name in metrics)


def _gather(sheet: Sheet, readings: list[_Reading], builder: Builder) -> list[_Launch]:
    # ncu never prints three decimals, so the comma of "48,416" can only separate thousands.
    measured = ((sheet.lines[one.row], one.cell) for one in readings if one.unit)
    notation = choose_notation(measured, native_mark=",")
    ranges = next((name for name in sheet.header if "push/pop" in name.lower()), "NVTX")
    names = (*_LAUNCH_COLUMNS, "NVTX")
    described = list(zip(*map(sheet.column, (*_LAUNCH_COLUMNS, ranges)), strict=True))
    launches: dict[tuple[str, ...], _Launch] = {}
    for row, metric, unit, cell in readings:
        if described[row] not in launches:
            launches[described[row]] = _Launch(dict(zip(names, described[row], strict=True)))
        launch, line = launches[described[row]], sheet.lines[row]
        if not (launch.columns["ID"] and launch.columns["Kernel Name"]):
            raise FormatError(f"Line {line} has no ID or no Kernel Name. Fill it in, or delete it.")
        unit, power = base_unit(unit)
        number = notation.parse(cell, power)
        if number is None and not unit:
            number = _plain_number(cell)
        if metric == f"{_ATTRIBUTE}display_name":
            launch.card = cell
        if number is None and (unit or metric == DURATION):
            raise not_a_number(line, metric, cell)
        if number is None or (math.isnan(number) and not unit):
            continue  # a setting in words, such as a cache policy
        if launch.numbers.setdefault(metric, number) != number and not math.isnan(number):
            raise FormatError(
                f"Line {line} gives {quoted(metric)} a second value for one launch. Delete one."
            )
        if not metric.startswith(_ATTRIBUTE):
            source = "launch" if metric.startswith("launch__") else "counter"
            launch.values[builder.metric(metric, unit, source, line)] = number
    return list(launches.values())


def _integers(cell: str, count: int) -> list[int]:
    found = [int(digits) for digits in re.findall(r"[0-9]{1,15}", cell)]
    return found if len(found) == count else [NONE] * count


def _plain_number(cell: str) -> float | None:
    """For cells that follow no locale, though a spreadsheet may have rewritten them."""
    number = POINT.parse(cell)
    return COMMA.parse(cell) if number is None else number


def _integer(cell: str) -> int:
    number = _plain_number(cell)
    return whole(number if number is None or number.is_integer() else COMMA.parse(cell))


def _add_device(builder: Builder, launch: _Launch) -> int:
    columns = launch.columns
    process = builder.share(
        "processes",
        host=columns["Host Name"],
        command=columns["Process Name"],
        pid=_integer(columns["Process ID"]),
    )
    tenths = whole(10 * (_plain_number(columns["CC"]) or math.nan))
    major, minor = (NONE, NONE) if tenths == NONE else divmod(tenths, 10)
    facts = {key: whole(launch.numbers.get(_ATTRIBUTE + of)) for key, of in _DEVICE_FACTS.items()}
    identity = {"process": process, "ordinal": _integer(columns["Device"]), "name": launch.card}
    return builder.share("devices", **identity, major=major, minor=minor, **facts)


def _add_launch(builder: Builder, launch: _Launch, name: str) -> None:
    columns, device = launch.columns, _add_device(builder, launch)
    shape = {
        f"{part.lower()}_{axis}": size
        for part in ("Grid", "Block")
        for axis, size in zip("xyz", _integers(columns[f"{part} Size"], 3), strict=True)
    }
    kernel = builder.share(
        "kernels",
        name=name,
        full_name=columns["Kernel Name"],
        registers=whole(launch.numbers.get("launch__registers_per_thread")),
        static_shared_bytes=whole(launch.numbers.get("launch__shared_mem_per_block_static")),
        dynamic_shared_bytes=whole(launch.numbers.get("launch__shared_mem_per_block_dynamic")),
        **shape,
    )
    region = NONE
    if ranges := _RANGE.findall(columns["NVTX"]):
        # As `kernelscope run` names them, so that the two can be compared.
        path = "/".join(
            label if domain in _UNNAMED_DOMAINS else f"{domain}:{label}" for domain, label in ranges
        )
        region = builder.share("regions", annotation=path, device=device, status="ok")
    place = {"region": region, "device": device, "stream": _integer(columns["Stream"])}
    activity = builder.add("activities", kind="kernel", kernel=kernel, **place)
    for metric, value in launch.values.items():
        reason = "ncu gave no value" if math.isnan(value) else ""
        builder.add("values", activity=activity, metric=metric, value=value, reason=reason)
