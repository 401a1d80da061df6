"""`analyze.kernel`."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

from kernelscope._base import checks
from kernelscope.analyze.start_up import start_up
from kernelscope.exceptions import ProfilerException
from kernelscope.profile import Profile
from kernelscope.sweep import options
from kernelscope.sweep.collectors import parse_collectors, refuse_parameter_names
from kernelscope.sweep.configs import ConfigSource, Parameters
from kernelscope.sweep.options import Method, Options, Placement, Treatment
from kernelscope.thermovision import ThermalController
from kernelscope.utils import VerbosityLevel

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Sweep(Protocol):
    """A decorated function. Each call measures afresh."""

    def __call__(self, *args: Any, configs: Iterable[Any] | None = None) -> Profile: ...


def _wrap(function: Callable[..., Any], decorated: Iterable[Any] | None, chosen: Options) -> Sweep:
    if not callable(function):
        raise TypeError(
            f"analyze.kernel decorates a function, not {type(function).__name__}. Its options are "
            "keywords, as in kernel(configs=[...])."
        )
    parameters = Parameters(function)
    refuse_parameter_names(chosen.method.collectors, parameters.names)
    source = ConfigSource(parameters, decorated)
    call_numbers = itertools.count()

    @functools.wraps(function)
    def sweep(*args: Any, configs: Iterable[Any] | None = None, **keywords: Any) -> Profile:
        if keywords:
            raise ProfilerException(
                f"Keyword arguments are not supported yet: {list(keywords)}. Pass the values in "
                "the order of the function's parameters."
            )
        listed = source.for_call(args, configs)
        if chosen.placement == Placement():
            start_up()
        from kernelscope.analyze.call import run_sweep

        return run_sweep(function, parameters, listed, chosen, next(call_numbers))

    return sweep


def kernel(
    _func: Callable[..., Any] | None = None,
    *,
    configs: Iterable[Any] | None = None,
    runs: int | Literal["auto"] = 1,
    derive_metric: Callable[..., Any] | None = None,
    normalize_against: str | None = None,
    verbosity: VerbosityLevel = VerbosityLevel.INFO,
    metrics: Sequence[str] | str = list(options.DEFAULT_METRICS),
    ignore_kernel_list: Sequence[str] | str | None = None,
    clock_control: str = "none",
    cache_control: str | None = None,
    replay_mode: str = "kernel",
    thermal_mode: str = "auto",
    thermal_wait: int | None = None,
    thermal_cont: int | None = None,
    thermal_timeout: float | None = None,
    thermal_device: int | None = None,
    combine_kernel_metrics: Callable[..., Any] | None = None,
    output_prefix: str | os.PathLike[str] | None = None,
    output_csv: bool = False,
    info_collectors: Iterable[Any] | None = None,
    warmup: int = 0,
    hotspots: bool = False,
    sample_interval_ns: int | None = None,
    executor: "Executor | None" = None,
    devices: Iterable[int] | Literal["all"] | None = None,
    resume: str | os.PathLike[str] | None = None,
    metric: str | None = None,
    output: str | None = None,
    thermal_control: bool | None = None,
) -> Any:
    """Makes a function measure the kernels in its annotations, and return a `Profile`.

    Args:
        configs: The arguments to sweep. They may come with the call instead.
        runs: How often each config runs. "auto" goes on until its medians are known to 0.5%.
        derive_metric: Called with a sample's metrics and then its config. It returns a value,
            `(value, unit)`, or a mapping from names to either.
        normalize_against: The annotation by whose mean the others' are divided.
        metrics: Names as ncu spells them, patterns or sets.
        ignore_kernel_list: Bare, full or mangled names of kernels to leave out.
        clock_control: "base" locks the GPU's clocks during the sweep.
        cache_control: Evict L2 before each kernel ("all", the default), before each region
            ("region") or never ("none").
        replay_mode: "range" measures each region whole. For counters that need several passes,
            "kernel" launches each kernel again and "function" calls the function again.
            "sampled" reads counters over time, while the kernels run as they always do.
        thermal_mode: "auto", "manual" or "off". `ThermalController` explains the other four.
        combine_kernel_metrics: Folds two kernels' values into one, where a region has several.
        output_csv: Write the raw and the processed frame, under `output_prefix`.
        info_collectors: Callbacks whose values become columns.
        warmup: Unmeasured runs before each config's measured ones.
        hotspots: Also sample inside the kernels, for `Profile.hotspots`.
        sample_interval_ns: How often "sampled" reads them, unless the work is to decide.
        executor: A `concurrent.futures` executor, over whose workers the configs are spread.
        devices: "all", or CUDA ordinals: spread the configs over these GPUs of this machine.
        resume: A file that keeps finished configs, which a later call then skips.
        metric, output, thermal_control: Early spellings of metrics, verbosity and thermal_mode.
    """
    if cache_control is not None:
        checks.choice("cache_control", cache_control, options.CACHE_CONTROLS)
    thermal_mode = options.parse_thermal_mode(thermal_mode, thermal_control)
    method = Method(
        runs=options.parse_runs(runs),
        warmup=checks.whole_number("warmup", warmup, 0),
        metrics=options.parse_metrics(metrics, metric),
        ignored_kernels=checks.texts("ignore_kernel_list", ignore_kernel_list or ()),
        cache_control=cache_control,
        replay_mode=checks.choice("replay_mode", replay_mode, options.REPLAY_MODES),
        clock_control=checks.choice("clock_control", clock_control, options.CLOCK_CONTROLS),
        thermal=ThermalController(
            thermal_mode, thermal_wait, thermal_cont, thermal_timeout, thermal_device
        ),
        collectors=parse_collectors(info_collectors),
        hotspots=bool(hotspots),
        sample_interval_ns=options.parse_sample_interval(sample_interval_ns, replay_mode),
    )
    treatment = Treatment(
        combine=options.parse_combiner(combine_kernel_metrics),
        derive=checks.optional_callback("derive_metric", derive_metric),
        baseline=options.parse_baseline(normalize_against),
        verbosity=options.parse_verbosity(verbosity, output),
        output_prefix=options.parse_path(output_prefix),
        output_csv=bool(output_csv),
    )
    placement = options.parse_placement(executor, devices, resume, thermal_device)

    def decorate(function: Callable[..., Any]) -> Sweep:
        return _wrap(function, configs, Options(method, treatment, placement))

    return decorate if _func is None else decorate(_func)
