"""Runs of a program whose only use is to prepare for another, or to be joined with it."""

import re
import shlex
import tempfile
from pathlib import Path
from typing import Any

from kernelscope._native.explain import choose
from kernelscope._native.profile import Tables
from kernelscope._native.run import Choice, collect, prepare
from kernelscope.exceptions import ProfilerException
from kernelscope.running import environment, process


def record(
    command: list[str], choice: Choice, *, lines: bool, stacks: bool = False, **options: Any
) -> tuple[Tables, int]:
    """Gives the profile and the exit code. `options` are those of `prepare`.

    Asking for `lines` may change a kernel's code and name, so related runs must agree on it.
    """
    with tempfile.TemporaryDirectory(prefix="kernelscope-run-") as name:
        folder = Path(name)
        prepare(folder, command=shlex.join(command), choice=choice, **options)
        stacks = stacks or choice.module is not None
        variables = environment.injected(folder, hotspots=lines, stacks=stacks)
        code = process.run_to_end(command, variables)
        return collect(folder), code


def require_kernels(tables: Tables, code: int, purpose: str) -> None:
    if not tables.row_count("activities"):
        causes = " ".join(tables["warnings"]["message"])
        check = "Check that it uses the GPU, and run `kernelscope doctor`."
        error = ProfilerException(
            f"There is nothing to {purpose}, as the program ended with {code} and no kernel was "
            f"recorded. {causes or ('Mend its failure first.' if code else check)}"
        )
        raise process.ending_with(code, error)


def narrow_to_slowest(command: list[str], choice: Choice, count: int, **options: Any) -> Choice:
    """Times the program once, and gives the choice of its `count` kernels with the most time."""
    timed, code = record(command, choice, **options)
    require_kernels(timed, code, "choose from")
    if code:
        error = ProfilerException(
            f"The program ended with {code} in the run that finds its slowest kernels, so it was "
            "not run again. Mend that, or choose kernels with --kernel."
        )
        raise process.ending_with(code, error)
    symbols = (line.rsplit(" ", 2)[0] for line in choose(timed, count).splitlines())
    return choice._replace(kernel=f"^({'|'.join(map(re.escape, symbols))})$")
