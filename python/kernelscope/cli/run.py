"""Record every kernel of a program, without editing it.

The command may be a CUDA binary, a Python program, or a launcher such as torchrun. It keeps its
input, output, signals and exit code. The summary goes to standard error. With --format json, the
program's output goes there instead.
"""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from kernelscope.cli._choosing import add_choice, at_least, choice_of
from kernelscope.cli._formats import add_format, answer_with_error, other_output_aside, print_json

if TYPE_CHECKING:
    from kernelscope._native.profile import Tables
    from kernelscope._native.run import Choice

_FAILED = 2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- COMMAND [ARGUMENT ...]"
    add = parser.add_argument
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add("-o", "--output", metavar="FILE", help="where to save the profile")
    add("--top", type=at_least(1), default=10, metavar="N", help="rows to print (default: 10)")
    add("-q", "--quiet", action="store_true", help="print only warnings")
    add("--recover", type=Path, metavar="FOLDER", help="finish a run that was itself killed")
    add_format(parser)

    add = parser.add_argument_group("which launches").add_argument
    add_choice(add)
    add("--skip", type=at_least(0), default=0, metavar="N", help="not the first N of each name")
    add("--count", type=at_least(1), metavar="N", help="at most N of each name")
    add(
        "--profiler-range",
        action="store_true",
        help="only those between cudaProfilerStart and cudaProfilerStop",
    )

    add = parser.add_argument_group("what to measure, beside the time").add_argument
    add(
        "--metrics",
        action="append",
        default=[],
        metavar="NAMES",
        help="metrics, patterns or sets, separated by commas; counters serialise the kernels",
    )
    add(
        "--sampled",
        action="store_true",
        help="read the counters over time, at the program's own speed (default: the set sampled)",
    )
    add("--sample-interval-ns", type=at_least(1), metavar="N", help="how often (default: 200000)")
    add("--hotspots", action="store_true", help="find the functions and lines inside the kernels")
    add("--stacks", action="store_true", help="record the Python line that made each launch")
    add(
        "--cache-control",
        choices=("none", "all"),
        default="none",
        help="with all, evict L2 before each chosen launch (default: none)",
    )


def run(arguments: argparse.Namespace) -> int:
    import shutil

    from kernelscope.files.output import check_writable
    from kernelscope.running import environment, process

    command = arguments.command[arguments.command[:1] == ["--"] :]
    if bool(command) == bool(arguments.recover):
        raise ValueError("Give either a command, after --, or a folder to --recover.")
    if arguments.output == "-":
        raise ValueError("Standard output is the program's. Give -o a file.")
    if arguments.output is not None:
        check_writable(arguments.output, inputs=process.programs(command))
    if arguments.recover:
        return _conclude(arguments.recover, arguments)
    environment.refuse_under_another_tool()
    folder = _prepare(command, choice_of(arguments), arguments)
    if arguments.slowest:
        shutil.rmtree(folder)  # it has served to check the options before the first run
        folder = _prepare(command, _slowest(command, arguments), arguments)
    stacks = arguments.stacks or arguments.module is not None
    try:
        with other_output_aside(arguments):
            variables = environment.injected(folder, hotspots=arguments.hotspots, stacks=stacks)
            code = process.run_to_end(command, variables)
    except (OSError, ValueError):
        shutil.rmtree(folder)
        raise
    own_code = _conclude(folder, arguments)
    return process.end_like(code or own_code)


def _metric_names(lists: list[str]) -> list[str]:
    import re

    # A comma between braces belongs to a pattern.
    names = [name.strip() for listed in lists for name in re.split(r",(?![^{]*})", listed)]
    if lists and not any(names):
        raise ValueError("--metrics needs a name. `kernelscope metrics` lists them.")
    return [name for name in names if name]


def _slowest(command: list[str], arguments: argparse.Namespace) -> Choice:
    from kernelscope.running.recording import narrow_to_slowest

    with other_output_aside(arguments):
        return narrow_to_slowest(
            command,
            choice_of(arguments),
            arguments.slowest,
            lines=arguments.hotspots,
            profiler_range=arguments.profiler_range,
        )


def _prepare(command: list[str], choice: Choice, arguments: argparse.Namespace) -> Path:
    import shlex
    import shutil
    import tempfile

    from kernelscope._native.run import prepare

    folder = Path(tempfile.mkdtemp(prefix="kernelscope-run-"))
    try:
        prepare(
            folder,
            command=shlex.join(command),
            choice=choice,
            skip=arguments.skip,
            count=arguments.count or 0,
            metrics=_metric_names(arguments.metrics),
            hotspots=arguments.hotspots,
            sampled=arguments.sampled,
            sample_interval_ns=arguments.sample_interval_ns or 0,
            evict=arguments.cache_control == "all",
            profiler_range=arguments.profiler_range,
        )
    except BaseException:
        shutil.rmtree(folder)
        raise
    return folder


def _conclude(folder: Path, arguments: argparse.Namespace) -> int:
    """Saves and prints the profile. The journals go only when it is safe."""
    import shlex
    import shutil

    from kernelscope._native.run import FAILURE, collect
    from kernelscope.exceptions import ProfilerException

    try:
        tables = collect(folder)
        if arguments.output:
            tables.save(arguments.output)
    except (ProfilerException, OSError) as error:
        if arguments.recover:
            raise
        again = shlex.join(["kernelscope", "run", "--recover", str(folder), "-o", "profile.json"])
        cause = f"{error}\nThe recording is kept. To save it, run `{again}`."
        _say(f"kernelscope: {cause}")
        answer_with_error(type(error)(cause), arguments)
        return _FAILED
    if not arguments.recover:
        shutil.rmtree(folder, ignore_errors=True)
    if not tables.row_count("activities") and not tables.row_count("warnings"):
        return _explain_emptiness(tables, arguments)
    _print(tables, arguments)
    return _FAILED if FAILURE in tables["warnings"]["kind"] else 0


def _explain_emptiness(tables: Tables, arguments: argparse.Namespace) -> int:
    """The driver is looked for only now, as a program may bring its own way to one."""
    from kernelscope._native.devices import list_devices
    from kernelscope.exceptions import ProfilerException

    empty = "\nkernelscope: The program launched no kernel."
    try:
        if not arguments.recover:
            list_devices()
    except ProfilerException as error:
        _say(f"{empty} {error}")
        answer_with_error(error, arguments)
        return _FAILED
    _say(
        f"{empty} If it should have, check that it uses the GPU and passes its environment on, "
        "and run `kernelscope doctor`."
    )
    if arguments.format == "json":
        _print(tables, arguments)
    return 0


def _print(tables: Tables, arguments: argparse.Namespace) -> None:
    import shlex

    from kernelscope._base.text import visible
    from kernelscope.profile import Profile
    from kernelscope.reporting import summary

    if arguments.format == "json":
        print_json(Profile(tables).to_dict(top=arguments.top))
        return
    notes = summary.warnings(tables)
    parts = [] if arguments.quiet else list(summary.sections(tables, arguments.top))
    if parts and arguments.output:
        path = visible(shlex.quote(arguments.output))
        notes.append(f"Saved {path}. For a page, run `kernelscope report {path} -o report.html`.")
    elif parts:
        notes.append("Nothing was saved. To keep the profile, put -o FILE before the command.")
    if notes:
        parts.append("\n".join(notes))
    if parts:
        _say("\n" + "\n\n".join(parts))


def _say(text: str) -> None:
    """A closed terminal or pipe must not change the program's exit code."""
    with contextlib.suppress(OSError):
        if sys.stderr:
            print(text, file=sys.stderr, flush=True)
