"""How and on what the profile was measured, and what went wrong."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables
from kernelscope._native.summary import summarize
from kernelscope.frames.joins import follow
from kernelscope.reporting import tables, wording
from kernelscope.reporting.model import Finding, Section, Widget
from kernelscope.reporting.tables import Column

_MOST_FINDINGS = 3
_MOST_SETTINGS = 40


def section(profile: Tables) -> Section:
    warnings = profile["warnings"]
    repeats = Counter(zip(warnings["kind"], warnings["message"], strict=True))
    failures = _failures(profile)
    problems = [_warning_table(repeats), _failure_table(failures)]
    widgets = [_settings(profile), tables.tabs(_devices(profile))]
    widgets += [tables.tabs(one) for one in problems]
    introduction = "How this was measured." + " There were no warnings." * (not repeats)
    findings = [*_failure_findings(failures), *_warning_findings(repeats)]
    return Section("conditions", "Conditions", introduction, widgets, findings)


def command(profile: Tables) -> str:
    """The one that was typed, if it is known, rather than that of a process that it started."""
    commands = profile.setting("command"), *profile["processes"]["command"]
    return next(filter(None, commands), "")


def _settings(profile: Tables) -> Widget:
    settings = profile["settings"]
    facts = dict(zip(settings["key"], settings["value"], strict=True))
    facts["command"] = command(profile)
    shown = [
        (wording.name(key, 60).replace("_", " ").capitalize(), wording.name(value, 600))
        for key, value in facts.items()
        if value
    ]
    return {"type": "facts", "facts": shown[:_MOST_SETTINGS]}


def _devices(profile: Tables) -> Widget:
    devices, processes, readings = profile["devices"], profile["processes"], profile["conditions"]
    count = len(devices["name"])

    def span(heading: str, name: str, unit: str, scale: float = 1) -> Column:
        cells = np.where(readings[name] == NONE, np.nan, readings[name] / scale)
        summary = summarize(cells, readings["device"], count)
        low, high = summary["min"], summary["max"]
        return Column(
            heading,
            high,
            style="number",
            texts=lambda at: wording.interval(low[at], high[at], unit),
        )

    throttling: list[dict[str, None]] = [{} for _ in range(count)]
    for device, causes in zip(readings["device"], readings["throttling"], strict=True):
        throttling[device].update(dict.fromkeys(filter(None, map(str.strip, causes.split(",")))))
    capabilities = zip(devices["major"], devices["minor"], strict=True)
    return tables.table(
        "GPUs",
        Column("GPU", devices["name"]),
        Column("Host", follow(processes["host"], devices["process"], "")),
        tables.counts("Rank", follow(processes["rank"], devices["process"], NONE)),
        tables.counts("Device", devices["ordinal"]),
        Column("Arch", [f"sm_{major}{minor}" * int(major >= 0) for major, minor in capabilities]),
        tables.counts("SMs", devices["sm_count"]),
        tables.figures("CUDA", devices["driver_version"], _cuda_version),
        span("SM clock", "sm_clock_khz", "MHz", 1e3),
        span("Memory clock", "memory_clock_khz", "MHz", 1e3),
        span("Temperature", "temperature_c", "\u00b0C"),
        span("Other processes", "other_processes", ""),
        Column("Throttled by", [", ".join(causes) for causes in throttling]),
        most_bytes=tables.SMALL_TABLE_BYTES,
    )


def _cuda_version(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}" if version > 0 else ""


def _failures(profile: Tables) -> Counter[tuple[str, str]]:
    """Counts the runs by what failed and why. A result may fail in a region that didn't."""
    results = profile["results"]
    has_failed = profile.column("regions", "status") == "failed"
    lacks_value = (results["reason"] != "") & ~has_failed[results["region"]]
    if not (has_failed.any() or lacks_value.any()):  # spares reading millions of names
        return Counter()
    regions = profile["regions"]
    pairs = dict.fromkeys(
        [
            *zip(np.flatnonzero(has_failed), regions["reason"][has_failed], strict=True),
            *zip(results["region"][lacks_value], results["reason"][lacks_value], strict=True),
        ]
    )
    configs = follow(profile["configs"]["label"], regions["config"], "")
    return Counter(
        (wording.label(regions["annotation"][region], configs[region]), reason)
        for region, reason in pairs
    )


def _failure_table(failures: Counter[tuple[str, str]]) -> Widget:
    return tables.table(
        "Failures",
        Column("Failed", [place for place, _ in failures]),
        tables.prose("Reason", [reason for _, reason in failures]),
        tables.counts("Runs", list(failures.values())),
        most_bytes=tables.SMALL_TABLE_BYTES,
    )


def _warning_table(repeats: Counter[tuple[str, str]]) -> Widget:
    return tables.table(
        "Warnings",
        Column("Kind", [kind for kind, _ in repeats]),
        tables.prose("Warning", [message for _, message in repeats]),
        tables.counts("Times", list(repeats.values())),
        most_bytes=tables.SMALL_TABLE_BYTES,
    )


def _failure_findings(failures: Counter[tuple[str, str]]) -> Iterator[Finding]:
    if failures:
        place, reason = next(iter(failures))
        headline = f"{wording.counted(failures.total(), 'measurement')} failed"
        detail = ": ".join(filter(None, [place, wording.name(reason, 400)]))
        yield Finding("Failed", headline, detail, "bad")


def _warning_findings(repeats: Counter[tuple[str, str]]) -> Iterator[Finding]:
    """The first of each kind."""
    messages: dict[str, list[str]] = {}
    for kind, message in repeats:
        messages.setdefault(kind, []).append(message)
    for first, *others in list(messages.values())[:_MOST_FINDINGS]:
        headline, _, detail = wording.name(first, 500).partition(". ")
        more = f" And {len(others):,} more of this kind." if others else ""
        yield Finding("Warning", headline.removesuffix("."), (detail + more).strip(), "warning")
