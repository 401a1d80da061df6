"""One call of a decorated function, from its configs to its results."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kernelscope._base.callbacks import name_of
from kernelscope._base.errors import rescuing, unknown_baseline, warn
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns
from kernelscope.exceptions import BusyError
from kernelscope.frames.notes import warning_messages
from kernelscope.frames.values import Encoder, label_config
from kernelscope.gpu_lock import turn
from kernelscope.profile import Live, Profile
from kernelscope.sweep.combining import combine_kernels, store_combined
from kernelscope.sweep.configs import Arguments, Parameters
from kernelscope.sweep.deriving import check_arity, derive_metrics
from kernelscope.sweep.measuring import Config, Job, measure
from kernelscope.sweep.options import Method, Options, Placement, Treatment
from kernelscope.sweep.progress import Progress
from kernelscope.sweep.tool import default_cache_control


def _store_arguments(tables: Tables, names: list[str], configs: list[Config]) -> None:
    tables.append("parameters", {"name": names})
    arguments: dict[str, Any] = {
        "config": np.repeat(np.arange(len(configs)), len(names)),
        "parameter": np.tile(np.arange(len(names)), len(configs)),
        "value": [text for config in configs for text in config.stored],
    }
    tables.append("arguments", arguments)


def _warn_of_missing_values(tables: Tables, regions: Columns) -> None:
    values, names = tables["values"], tables.column("metrics", "name")
    missing = np.isnan(values["value"])
    if missing.any():
        missing &= regions["status"][tables["activities"]["region"][values["activity"]]] != "failed"
    for reason in dict.fromkeys(values["reason"][missing]):
        metrics = names[np.unique(values["metric"][missing & (values["reason"] == reason)])]
        warn(f"Some values of {', '.join(metrics)} are missing. {reason}")


def _store_results(
    tables: Tables, configs: list[Arguments], method: Method, treatment: Treatment
) -> None:
    regions = tables["regions"]
    combined = combine_kernels(tables, regions, treatment.combine, method.metrics)
    _warn_of_missing_values(tables, regions)
    store_combined(tables, combined)
    if treatment.derive is not None:
        derive_metrics(tables, regions, combined, treatment.derive, method.metrics, configs)
    if treatment.baseline is not None:
        if treatment.baseline not in set(regions["annotation"]):
            raise unknown_baseline(treatment.baseline, regions["annotation"])
        tables.set("normalize_against", treatment.baseline)


def _describe(parameters: Parameters, configs: list[Arguments]) -> list[Config]:
    encoder = Encoder()
    stored = (tuple(map(encoder.encode, arguments)) for arguments in configs)
    return [
        Config(label_config(parameters.names, texts), arguments, texts)
        for arguments, texts in zip(configs, stored, strict=True)
    ]


def _measure(
    job: Job, configs: list[Config], placement: Placement, progress: Progress
) -> tuple[Tables, list[object] | None]:
    if placement != Placement():
        from kernelscope.workers.gather import gather

        return gather(job, configs, placement, progress), None
    with turn.take(progress.wait_for_gpu):
        return measure(job, configs, progress)


def _write_frames(profile: Profile, prefix: str | None, tag: str, progress: Progress) -> None:
    import tempfile

    from kernelscope.files.csv_output import write_csv

    if prefix is None:
        prefix = tempfile.mkdtemp(prefix="kernelscope-") + os.sep
    for kind, frame in (
        ("profiled", profile.raw_dataframe()),
        ("processed", profile.to_dataframe()),
    ):
        path = f"{prefix}{kind}_data-{tag}.csv"
        write_csv(frame, path)
        progress.say(f"wrote {path}")


def run_sweep(
    function: Callable[..., Any],
    parameters: Parameters,
    configs: list[Arguments],
    options: Options,
    call_number: int,
) -> Profile:
    name, method, treatment = name_of(function), options.method, options.treatment
    if turn.is_taken():
        raise BusyError(
            f"'{name}' was called during another sweep or measurement. Call one after the other."
        )
    if treatment.derive is not None:
        check_arity(treatment.derive, method.metrics, parameters.names, expanded=False)
    if treatment.output_prefix is not None:
        # Now, so that a bad path doesn't cost a measurement.
        Path(f"{treatment.output_prefix}file").parent.mkdir(parents=True, exist_ok=True)
    cache_control = method.cache_control or default_cache_control()
    # What a resumable sweep has measured is of use again once it is given a combiner.
    one_kernel = treatment.combine is None and options.placement.resume is None
    job = Job(function, parameters, method, one_kernel=one_kernel)
    job = job.with_method(cache_control=cache_control)
    described = _describe(parameters, configs)
    with Progress(name, len(configs), treatment.verbosity) as progress:
        tables, collected = _measure(job, described, options.placement, progress)
    tables.set("function", name)
    _store_arguments(tables, parameters.names, described)
    for message in warning_messages(tables):
        warn(message)
    profile = Profile(tables, Live([value for config in configs for value in config], collected))
    with rescuing(profile):
        _store_results(tables, configs, method, treatment)
        progress.finish(tables.row_count("activities"))
        if treatment.baseline is not None:
            profile.to_dataframe()  # so that this call warns of a baseline without a value
        if treatment.output_csv:
            _write_frames(profile, treatment.output_prefix, f"{name}-{call_number}", progress)
    return profile
