"""Checks that two functions give the same output, so that a wrong kernel can't win."""

import copy
import dataclasses
import sys
from collections.abc import Callable, Mapping
from enum import Enum
from numbers import Number
from types import SimpleNamespace
from typing import Any

import numpy as np

from kernelscope._native.callbacks import Function
from kernelscope.exceptions import MismatchError

Check = Callable[[Any, Any], object]

# Two kernels may add in different orders, so floats get this tolerance, by their size in bytes.
_TOLERANCE_OF_SIZE = {1: 0.13, 2: 1.6e-2, 4: 1e-4, 8: 1e-9}


def check_outputs(
    baseline: Function, candidate: Function, setup: Function | None, check: Check
) -> None:
    # The two may share an output buffer. So the candidate goes first, before the right answer is
    # in there, and its output is copied before the baseline writes over it.
    actual = _snapshot(_output_of(candidate, setup))
    expected = _snapshot(_output_of(baseline, setup))
    if not (_has_values(expected) or _has_values(actual)):
        raise ValueError(
            "`check` needs outputs to compare, but both functions returned None or nothing with a "
            "value in it. Return the array that each one writes."
        )
    answer: Any = check(expected, actual)
    if hasattr(answer, "all"):
        answer = answer.all()
    if answer is not None and not answer:
        raise MismatchError(
            "`check` rejected the candidate's output, so it was not timed. Fix the candidate, or "
            "loosen the check."
        )


def _output_of(function: Function, setup: Function | None) -> object:
    if setup is not None:
        setup()
    _wait_for_side_streams()
    output = function()
    _wait_for_side_streams()
    return output


def _wait_for_side_streams() -> None:
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        torch.cuda.synchronize()


def _is_record(value: object) -> bool:
    return isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(type(value))


def _fields_of(record: Any) -> dict[str, Any]:
    declared = dataclasses.fields(record) if dataclasses.is_dataclass(record) else ()
    names = [*(field.name for field in declared), *getattr(record, "__dict__", ())]
    return {name: getattr(record, name, None) for name in names}


def _is_array(value: Any) -> bool:
    """Whether its own `copy` can be trusted. That of a container shares what it holds."""
    holds_objects = getattr(getattr(value, "dtype", None), "hasobject", False)
    return hasattr(value, "shape") and not holds_objects and not _is_record(value)


def _snapshot(output: Any, where: str = "output") -> Any:
    """A copy that shares no memory with the output."""
    if isinstance(output, Number | str | bytes | Enum | None):
        return output
    if isinstance(output, Mapping):
        return {key: _snapshot(value, f"{where}[{key!r}]") for key, value in output.items()}
    if isinstance(output, list | tuple):
        items = [_snapshot(item, f"{where}[{at}]") for at, item in enumerate(output)]
        return getattr(output, "_make", type(output))(items)
    for method in ("clone", "copy"):
        if hasattr(output, method) and (_is_array(output) or isinstance(output, bytearray)):
            return getattr(output, method)()
    for method in ("copy_to_host", "numpy"):  # Numba and Warp, whose result may be a view
        if callable(getattr(output, method, None)):
            return np.array(getattr(output, method)())
    if not _is_record(output):
        raise ValueError(
            f"The {where} is a {type(output).__name__}, which can't be safely copied, so a buffer "
            "in it might be compared with itself. Return arrays and numbers, alone or in lists, "
            "tuples, dicts or dataclasses."
        )
    record = copy.copy(output)
    for name, value in _fields_of(output).items():
        object.__setattr__(record, name, _snapshot(value, f"{where}.{name}"))  # it may be frozen
    return record


def _has_values(output: Any) -> bool:
    if _is_record(output):
        output = _fields_of(output)
    if isinstance(output, Mapping):
        return any(map(_has_values, output.values()))
    if isinstance(output, list | tuple):
        return any(map(_has_values, output))
    return output is not None and 0 not in getattr(output, "shape", ())


def assert_close(expected: Any, actual: Any, where: str = "output") -> None:
    """The check behind `check=True`, for arrays and numbers, also inside containers and records."""
    if _is_record(expected) or _is_record(actual):
        problem = f"is a {type(actual).__name__}, and the baseline's a {type(expected).__name__}"
        _require(_is_record(expected) and _is_record(actual), where, problem)
        wanted, got = _fields_of(expected), _fields_of(actual)
        _require(wanted.keys() == got.keys(), where, "has other fields than the baseline's")
        for name, value in wanted.items():
            assert_close(value, got[name], f"{where}.{name}")
    elif isinstance(expected, Mapping) and isinstance(actual, Mapping):
        _require(expected.keys() == actual.keys(), where, "has other keys than the baseline's")
        for key, value in expected.items():
            assert_close(value, actual[key], f"{where}[{key!r}]")
    elif isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        problem = f"has {len(actual)} items, and the baseline's has {len(expected)}"
        _require(len(expected) == len(actual), where, problem)
        for at, value in enumerate(expected):
            assert_close(value, actual[at], f"{where}[{at}]")
    else:
        _assert_arrays_close(expected, actual, where)


def _require(holds: bool, where: str, problem: str) -> None:
    if not holds:
        raise MismatchError(
            f"The candidate's {where} {problem}, so it was not timed. Fix the candidate, or pass "
            "a function of the two outputs as `check`."
        )


def _to_host(value: Any) -> tuple[np.ndarray[Any, Any], float]:
    """A numpy array of the value, and the tolerance of its own type."""
    if hasattr(value, "detach"):  # PyTorch, whose small floats numpy lacks
        tensor = value.detach().cpu()
        if tensor.is_floating_point() and tensor.element_size() < 4:
            return tensor.float().numpy(), _TOLERANCE_OF_SIZE[tensor.element_size()]
        value = tensor.numpy()
    for method in ("copy_to_host", "get", "numpy"):  # Numba, CuPy, Warp
        if hasattr(value, method) and not isinstance(value, Mapping):
            value = getattr(value, method)()
            break
    array = np.asarray(value)
    if "float" not in array.dtype.name and array.dtype.kind != "c":
        return array, 0
    size = array.real.itemsize
    return array if size >= 4 else array.astype(np.float32), _TOLERANCE_OF_SIZE[min(size, 8)]


def _assert_arrays_close(expected: Any, actual: Any, where: str) -> None:
    (wanted, tolerance), (got, _) = _to_host(expected), _to_host(actual)
    problem = f"has the shape {got.shape}, and the baseline's has {wanted.shape}"
    _require(wanted.shape == got.shape, where, problem)
    if tolerance and got.dtype.kind in "biufc":
        # A sum that cancels to almost nothing keeps the rounding error of its terms.
        sizes = np.abs(wanted[np.isfinite(wanted) & (wanted != 0)])
        typical = float(np.median(sizes)) if sizes.size else 0
        same = np.isclose(got, wanted, rtol=tolerance, atol=tolerance * typical, equal_nan=True)
    else:
        same = np.asarray(got == wanted)
    if not same.all():
        first = tuple(map(int, np.unravel_index(np.argmin(same), same.shape)))
        problem = (
            f"differs in {same.size - np.count_nonzero(same)} of {same.size} values, first at "
            f"{list(first)}: {got[first]} where the baseline has {wanted[first]}"
        )
        _require(False, where, problem)
