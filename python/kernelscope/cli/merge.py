"""Join profiles from several processes or machines into one.

Every launch keeps its host, rank and GPU. Profiles that were measured differently are refused.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernelscope._native.profile import Tables


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("profiles", nargs="+", metavar="PROFILE", help="the files to join")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the joined profile")


def run(arguments: argparse.Namespace) -> int:
    from kernelscope._native.merge import merge
    from kernelscope._native.profile import Tables
    from kernelscope.formats.output import check_writable
    from kernelscope.formats.profile_file import read_profile
    from kernelscope.formats.source import visible

    if arguments.output == "-":
        raise ValueError("A profile is saved to a file. Give -o its name.")
    check_writable(arguments.output, inputs=arguments.profiles)
    _check_size(arguments.profiles)
    joined = Tables()
    for path in arguments.profiles:
        part = read_profile(path)
        try:
            _check_fit(joined, part)
            merge(joined, part)
        except ValueError as error:
            raise ValueError(visible(f"Can't merge '{path}'. {error}")) from None
    joined.save(arguments.output)
    print(
        f"Wrote {visible(arguments.output)}. Processes: {joined.row_count('processes')}, "
        f"GPUs: {len(set(joined['devices']['uuid']))}, "
        f"launches and copies: {joined.row_count('activities'):,}."
    )
    return 0


def _check_size(paths: list[str]) -> None:
    from kernelscope.formats.source import MAX_BYTES

    if sum(path.stat().st_size for path in map(Path, paths) if path.is_file()) > MAX_BYTES:
        raise ValueError(
            f"Together these files are over {MAX_BYTES >> 20} MiB, which is too large for a "
            "profile to be opened. Merge fewer, or record fewer launches with --count."
        )


def _check_fit(joined: Tables, part: Tables) -> None:
    if not joined.row_count("activities") or not part.row_count("activities"):
        return
    if bool(joined.row_count("results")) != bool(part.row_count("results")):
        raise ValueError("A sweep and a recording of launches don't mix. Merge each kind apart.")
    for key in ("function", "normalize_against"):
        if joined.setting(key) != part.setting(key):
            raise ValueError(
                f"The profiles differ in {key}: {joined.setting(key)!r} and "
                f"{part.setting(key)!r}. Use `kernelscope compare` to set them side by side."
            )
    if _processes(joined) & _processes(part) and _launches(joined) & _launches(part):
        raise ValueError("An earlier file has the same launches. Name each recording once.")


def _processes(tables: Tables) -> set[tuple[str, int]]:
    processes = tables["processes"]
    return set(zip(processes["host"], processes["pid"].tolist(), strict=True))


def _launches(tables: Tables) -> set[tuple[str, int, int]]:
    """Where and when each launch, region or reading was, which no other recording shares."""
    devices, processes = tables["devices"], tables["processes"]
    found: set[tuple[str, int, int]] = set()
    # Launches that were measured with counters have no timestamps.
    for table, time in {
        "regions": "start_ns",
        "activities": "start_ns",
        "conditions": "time_ns",
    }.items():
        times, device = tables.column(table, time), tables.column(table, "device")
        known = (times >= 0) & (device >= 0)
        process = devices["process"][device[known]]
        places = (processes["host"][process], processes["pid"][process], times[known])
        found.update(zip(*(cells.tolist() for cells in places), strict=True))
    return found
