"""`do_bench`, for code that was written for `triton.testing.do_bench`."""

import importlib
import numbers
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kernelscope._native.callbacks import Function
from kernelscope.annotation import is_measuring
from kernelscope.exceptions import BusyError, NoWorkError
from kernelscope.timing.measure import bench

_RETURN_MODES = ("min", "max", "mean", "median", "all")


def do_bench(
    fn: Function,
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """`bench` with Triton's signature, in milliseconds. Like Triton's, it counts copies too.

    Use it as `triton.autotune(..., do_bench=kernelscope.do_bench)`.

    Args:
        warmup: Milliseconds of warm-up.
        rep: The most milliseconds to measure for. It stops sooner once the median is known.
        grad_to_none: Tensors whose `grad` is cleared before each call.
        quantiles: Return these quantiles: a list of them, or a number if there is just one.
        return_mode: Otherwise return the "min", "max", "mean", "median" or a list of "all".
    """
    if return_mode not in _RETURN_MODES:
        raise ValueError(f"return_mode is {return_mode!r}. Use one of {', '.join(_RETURN_MODES)}.")
    for name, amount in (("warmup", warmup), ("rep", rep)):
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"{name} is {amount!r}. Give a number of milliseconds.")
    if quantiles is not None:
        quantiles = _fractions(quantiles)
    tensors = [] if grad_to_none is None else list(grad_to_none)

    def clear_gradients() -> None:
        for tensor in tensors:
            tensor.grad = None

    try:
        result = bench(
            fn,
            setup=clear_gradients if tensors else None,
            count_copies=True,
            warmup_s=warmup / 1e3,
            budget_s=rep / 1e3,
        )
    except (BusyError, NoWorkError) as error:
        event_timer = _event_timer_instead(error)
        return event_timer(fn, warmup, rep, tensors, quantiles, return_mode)

    # The other warnings would come for every config of an autotuner, and leave the number right.
    for warning in result.warnings:
        if warning.startswith("graph: "):
            warnings.warn(warning.removeprefix("graph: "), RuntimeWarning, stacklevel=2)
    times = result.samples_ns / 1e6
    if quantiles is not None:
        found = np.quantile(times, quantiles).tolist()
        return found[0] if len(found) == 1 else found
    return times.tolist() if return_mode == "all" else float(getattr(np, return_mode)(times))


def _fractions(quantiles: Iterable[float]) -> list[float]:
    advice = f"quantiles is {quantiles!r}. Give a list of fractions from 0 to 1, as in [0.5]."
    try:
        fractions = [float(fraction) for fraction in quantiles]
    except (TypeError, ValueError):
        raise TypeError(advice) from None
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(advice)
    return fractions


def _event_timer_instead(cause: BusyError | NoWorkError) -> Any:
    """A program that tunes with us must still run on an empty grid, or under any profiler.

    Tuning only has to rank the configs, which Triton's CUDA events can do without CUPTI.
    """
    if is_measuring():
        raise BusyError(
            "do_bench was called inside a measured region, probably by triton.autotune, and all "
            "its launches would count as the region's. Call the kernel once before measuring it, "
            "or pass warmup=1 to analyze.kernel."
        ) from None
    if "triton" not in sys.modules:
        raise cause
    warnings.warn(
        f"kernelscope.do_bench is using Triton's own timer, which reads a few microseconds high "
        f"and can misrank kernels that short. {cause}",
        RuntimeWarning,
        stacklevel=3,
    )
    return importlib.import_module("triton.testing").do_bench
