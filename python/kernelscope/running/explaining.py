"""Measures an unedited program for `explain`, in three runs."""

from kernelscope._native.explain import choose
from kernelscope._native.merge import merge
from kernelscope._native.profile import Tables
from kernelscope._native.run import FAILURE, Choice
from kernelscope.exceptions import ProfilerException
from kernelscope.running import environment
from kernelscope.running.recording import record, require_kernels

_COUNTED_LAUNCHES = 3


def measure(command: list[str], choice: Choice, slowest: int) -> tuple[Tables, int]:
    """Gives the profile and the program's exit code. What the later runs can't add is a warning."""
    environment.refuse_under_another_tool()
    sampled, code = record(command, choice, lines=True, hotspots=True)
    require_kernels(sampled, code, "explain")
    if code:
        problem = f"The program ended with {code}, so it was not run again."
    elif not sampled.row_count("sampled_kernels"):
        problem = "They need what the samples need, so the program was not run again."
    else:
        try:
            shapes = choose(sampled, slowest)
            counted, code = _count(command, choice, shapes)
            _add_samples(counted, sampled, code)
        except (ProfilerException, ValueError) as error:
            problem = str(error)
        else:
            return counted, code or _add_instruction_counts(counted, command, choice, shapes)
    message = f"No counters were read. {problem}"
    sampled.append("warnings", {"kind": ["no_counters"], "message": [message]})
    return sampled, code


def _count(command: list[str], choice: Choice, shapes: str) -> tuple[Tables, int]:
    return record(
        command,
        choice._replace(kernel=None),
        lines=True,
        stacks=True,
        shapes=shapes,
        count=_COUNTED_LAUNCHES,
        metrics=["explain"],
        evict=True,  # replay disturbs L2, and each pass would find it otherwise
    )


def _add_samples(counted: Tables, sampled: Tables, code: int) -> None:
    if not counted.row_count("activities"):
        causes = " ".join(counted["warnings"]["message"])
        ending = f", and ended with {code}" if code else ""
        raise ProfilerException(causes or f"The second run launched none of the kernels{ending}.")
    merge(counted, sampled)


def _add_instruction_counts(tables: Tables, command: list[str], choice: Choice, shapes: str) -> int:
    """CUPTI counts instructions neither beside samples nor beside counters."""
    unnamed = choice._replace(kernel=None)
    counted, code = record(
        command, unnamed, lines=True, shapes=shapes, count=1, instruction_counts=True
    )
    try:
        merge(tables, counted)
    except ValueError as error:
        warnings = counted["warnings"]
        causes = " ".join(warnings["message"][warnings["kind"] == FAILURE]) or error
        message = f"No instructions were counted. {causes}"
        tables.append("warnings", {"kind": ["no_counters"], "message": [message]})
    return code
