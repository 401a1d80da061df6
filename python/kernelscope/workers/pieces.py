"""A piece is the profile of one config, in a form that can travel and be kept."""

import dataclasses
import functools
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kernelscope._native.merge import merge, to_json
from kernelscope._native.profile import Tables, table_names
from kernelscope.exceptions import FormatError
from kernelscope.files.profile_file import parse_profile
from kernelscope.info_collector import CollectionScope
from kernelscope.sweep.measuring import Config, Job, measure


@dataclass
class Piece:
    profile: str
    """As a profile file holds it. After a failure it has the device and metrics, but no config."""
    gpu: str
    failure: str | None = None
    warnings: list[tuple[str, type[Warning]]] = field(default_factory=list)
    seconds: float = 0.0
    answer: Any = None
    """An errand's, in place of a profile."""

    def tables(self) -> Tables:
        return parse_profile(self.profile.encode())

    def relabelled(self, label: str) -> "Piece":
        tables, copy = self.tables(), Tables()  # rows can only be added to a profile
        for name in filter(tables.row_count, table_names()):
            copy.append(name, {"label": [label]} if name == "configs" else tables[name])
        return dataclasses.replace(self, profile=to_json(copy))

    def is_whole(self) -> bool:
        """Whether it is a valid profile of one config, as one from a file may not be."""
        try:
            return self.tables().row_count("configs") == 1
        except (FormatError, UnicodeError):
            return False


class Stretch(NamedTuple):
    """The pieces of consecutive configs."""

    position: int
    pieces: list[Piece]
    merged: Piece | None = None
    """All of them as one profile, which is read in about the time of a single piece."""


class _Unwatched:
    def begin_config(self, label: str) -> None:
        pass

    def advance(self, configs: float) -> None:
        pass


def _builtin(category: type[Warning]) -> type[Warning]:
    """The receiver may not be able to import any other."""
    return next(kind for kind in category.__mro__ if kind.__module__ == "builtins")


class Errand(NamedTuple):
    """A job whose function measures for itself. It gets each config's arguments."""

    function: Callable[..., object]
    timeout_s: float


class ErrandRunner:
    """Takes the place of a `PieceMaker`."""

    def __init__(self, errand: Errand, gpu: str) -> None:
        self._function, self._gpu = errand.function, gpu

    def blank(self) -> Piece:
        return Piece("", self._gpu)

    take_merged = blank

    def measure(self, config: Config, idle_processes: int = 0) -> Piece:
        started = time.monotonic()
        answer = self._function(*config.arguments)
        return Piece("", self._gpu, seconds=time.monotonic() - started, answer=answer)


class PieceMaker:
    """Measures each config under a session of its own, so that a failure costs only that one."""

    def __init__(self, job: Job, gpu: str) -> None:
        collectors = tuple(
            dataclasses.replace(collector, callback=functools.cache(collector.callback))
            if collector.scope is CollectionScope.ONCE
            else collector
            for collector in job.method.collectors
        )
        self._job = job.with_method(collectors=collectors)
        self._gpu = gpu
        self._made = Tables()

    def blank(self) -> Piece:
        tables, _ = measure(self._job.with_method(collectors=(), hotspots=False), [], _Unwatched())
        return Piece(to_json(tables), self._gpu)

    def take_merged(self) -> Piece:
        """The pieces that were made since the last call, as one."""
        made, self._made = self._made, Tables()
        return Piece(to_json(made), self._gpu)

    def measure(self, config: Config, idle_processes: int = 0) -> Piece:
        started = time.monotonic()
        job = self._job._replace(idle_processes=idle_processes)
        with warnings.catch_warnings(record=True) as caught:
            tables, _ = measure(job, [config], _Unwatched())
        merge(self._made, tables)
        told = dict.fromkeys((str(one.message), _builtin(one.category)) for one in caught)
        return Piece(
            to_json(tables),
            self._gpu,
            warnings=list(told),
            seconds=time.monotonic() - started,
        )
