"""Runs a function's configs in this process, under one session."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from kernelscope._base.callbacks import name_of
from kernelscope._base.errors import warn
from kernelscope._native.profile import Tables
from kernelscope._native.session import Session
from kernelscope.annotation import Run
from kernelscope.info_collector import CollectionScope
from kernelscope.sweep.collecting import Collection
from kernelscope.sweep.configs import Arguments, Parameters
from kernelscope.sweep.options import Method
from kernelscope.sweep.settling import Settling
from kernelscope.thermovision import native_options


class Config(NamedTuple):
    label: str
    arguments: Arguments
    stored: tuple[str, ...]
    """The arguments as the profile holds them."""


class Job(NamedTuple):
    """A function, and how to measure it."""

    function: Callable[..., Any]
    parameters: Parameters
    method: Method
    idle_processes: int = 0
    """Others that have the GPU open, but are known to wait for its lock."""
    one_kernel: bool = False
    """Whether a region with several kernels will make the whole measurement useless."""

    def with_method(self, **changes: Any) -> "Job":
        return self._replace(method=replace(self.method, **changes))

    def call(self, config: Config, run: Run) -> object:
        positional, keywords = self.parameters.split(config.arguments)
        with run:
            return self.function(*positional, **keywords)


class Watcher(Protocol):
    def begin_config(self, label: str) -> None: ...
    def advance(self, configs: float) -> None: ...


class _RepeatedRun(Run):
    """A run for a later pass, which only measures."""

    measures = True

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def _begin(self, name: str) -> None:
        self._session.begin_region(name)

    def _end(self, failure: str | None) -> None:
        if failure is None:
            self._session.end_region()
        else:
            self._session.fail_region(failure)


class _FirstRun(_RepeatedRun):
    def __init__(self, session: Session, collection: Collection, arguments: Arguments) -> None:
        super().__init__(session)
        self._collection = collection
        self._arguments = arguments

    def _begin(self, name: str) -> None:
        rows = self._collection.collect(CollectionScope.ANNOTATION, (name, *self._arguments))
        region = self._session.begin_region(name)
        for row in rows:
            row.region = region

    def _report(self, message: str) -> None:
        warn(message)


class _Measurement:
    def __init__(self, job: Job, session: Session, watcher: Watcher) -> None:
        self._job = job
        self._session = session
        self._watcher = watcher
        self._settling = Settling(session)
        self._has_returned_a_value = False
        self.collection = Collection(job.method.collectors)

    def measure(self, config: Config) -> None:
        method = self._job.method
        self._watcher.begin_config(config.label)
        row = self._session.add_config(config.label)
        self.collection.collect(CollectionScope.CONFIG, config.arguments, row)
        for _ in range(method.warmup):
            self._job.call(config, Run())
        if method.runs is not None:
            self._make_runs(config, row, range(method.runs), 1 / method.runs)
            return
        for runs in self._settling.batches():
            self._make_runs(config, row, runs, 0)
        self._watcher.advance(1)

    def _make_runs(self, config: Config, row: int, runs: range, share: float) -> None:
        session, first_of_pass = self._session, runs.start
        for run in runs:
            session.begin_run(row, run)
            self.collection.collect(CollectionScope.RUN, config.arguments, row, run)
            returned = self._job.call(config, _FirstRun(session, self.collection, config.arguments))
            if returned is not None:
                self._warn_of_return_value()
            self._watcher.advance(share)
            if run == runs[-1] or session.is_pass_full():
                self._repeat_runs(config, row, range(first_of_pass, run + 1))
                first_of_pass = run + 1

    def _repeat_runs(self, config: Config, row: int, runs: range) -> None:
        """Makes the further passes that all but kernel replay may need."""
        session = self._session
        while session.end_pass():
            for run in runs:
                session.begin_run(row, run)
                self._job.call(config, _RepeatedRun(session))
                self._watcher.advance(0)

    def _warn_of_return_value(self) -> None:
        if not self._has_returned_a_value:
            self._has_returned_a_value = True
            warn(
                f"Function '{name_of(self._job.function)}' returned a value, which is dropped: a "
                "profiled function returns its results, and should itself return None."
            )


def measure(job: Job, configs: Sequence[Config], watcher: Watcher) -> tuple[Tables, list[object]]:
    """Gives the profile, and the objects behind its `collected` table."""
    if not job.method.hotspots:
        return _measure(job, configs, watcher)
    from kernelscope.frameworks import line_information
    from kernelscope.sweep.sampling import add_hotspots

    # Around the timing too, so that the kernels that are sampled are those that were timed.
    with line_information():
        tables, collected = _measure(job, configs, watcher)
        add_hotspots(tables, job.method, lambda position, run: job.call(configs[position], run))
    return tables, collected


def _measure(job: Job, configs: Sequence[Config], watcher: Watcher) -> tuple[Tables, list[object]]:
    method = job.method
    with Session(
        metrics=method.metrics,
        ignored_kernels=method.ignored_kernels,
        cache_control=method.cache_control or "all",
        replay_mode=method.replay_mode,
        clock_control=method.clock_control,
        thermal=native_options(method.thermal),
        idle_processes=job.idle_processes,
        one_kernel=job.one_kernel,
        sample_interval_ns=method.sample_interval_ns or 0,
    ) as session:
        measurement = _Measurement(job, session, watcher)
        measurement.collection.collect(CollectionScope.ONCE)
        for config in configs:
            measurement.measure(config)
        tables = session.finish()
    return tables, measurement.collection.store(tables)
