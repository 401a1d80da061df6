"""Finds what makes two profiles' numbers unlike, apart from the kernels."""

from collections.abc import Iterator

from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables

_SETTINGS = {
    "timer": "timers",
    "cache_control": "cache policies",
    "clock_control": "clock controls",
}


def _cards(tables: Tables) -> str:
    return ", ".join(sorted(set(tables["devices"]["name"]) - {""}))


def _capabilities(tables: Tables) -> str:
    devices = tables["devices"]
    pairs = zip(devices["major"].tolist(), devices["minor"].tolist(), strict=True)
    return ", ".join(sorted({f"sm_{major}{minor}" for major, minor in pairs if major != NONE}))


def _aspects(old: Tables, new: Tables, *, is_timed: bool) -> Iterator[tuple[str, str, str]]:
    for key, plural in _SETTINGS.items():
        if is_timed or key == "cache_control":
            yield plural, old.setting(key) or "", new.setting(key) or ""
    yield "cards", _cards(old), _cards(new)
    if not (_cards(old) and _cards(new)):
        yield "architectures", _capabilities(old), _capabilities(new)
    sampled = [tables.setting("hotspots") for tables in (old, new)]
    if is_timed and any(sampled):  # such a run's kernels go one at a time, and are sampled
        before, after = ("with --hotspots" if one else "without --hotspots" for one in sampled)
        yield "runs", before, after
    modes = [tables.setting("replay_mode") or "kernel" for tables in (old, new)]
    if "range" in modes:  # a range's value includes the gaps between its kernels
        yield "replay modes", modes[0], modes[1]


def differences(old: Tables, new: Tables, *, is_timed: bool) -> list[str]:
    """Each is a reason to give no verdict."""
    return [
        f"The {plural} differ: {before} and {after}."
        for plural, before, after in _aspects(old, new, is_timed=is_timed)
        if before and after and before != after
    ]


def unknowns(old: Tables, new: Tables, *, is_timed: bool) -> list[str]:
    """What an imported file doesn't record, so that it can't be checked."""
    if not (old.setting("imported_from") or new.setting("imported_from")):
        return []
    missing = [
        plural
        for plural, *sides in _aspects(old, new, is_timed=is_timed)
        if plural != "architectures" and (not all(sides) or set(sides) == {"unrecorded"})
    ]
    return [f"Not in the CSV file, so taken to be alike: {', '.join(missing)}."] if missing else []
