"""Calls a sweep's collectors, and stores what they return."""

from collections.abc import Iterable
from typing import Any

from kernelscope._base.errors import describe_error, warn
from kernelscope._native.library import NONE
from kernelscope._native.profile import Tables
from kernelscope.frames.values import Encoder, snapshot
from kernelscope.info_collector import CollectionScope, InfoCollector, argument_limit


class Collected:
    __slots__ = ("config", "region", "run", "text", "value")

    def __init__(self, value: object, text: str, config: int, run: int) -> None:
        self.value, self.text = value, text
        self.config, self.run, self.region = config, run, NONE


class _Collector:
    def __init__(self, given: InfoCollector) -> None:
        self.given = given
        self.limit = argument_limit(given)
        self.rows: list[Collected] = []
        self.has_failed = False

    def call(self, arguments: tuple[Any, ...]) -> object:
        try:
            return self.given.callback(*arguments[: self.limit])
        except Exception as error:
            if not self.has_failed:
                self.has_failed = True
                warn(
                    f"Info collector '{self.given.name}' ({self.given.scope.value} scope) raised "
                    f"{describe_error(error)}. None is recorded wherever it fails."
                )
            return None


class Collection:
    """What the collectors of one call have returned."""

    def __init__(self, collectors: Iterable[InfoCollector]) -> None:
        self._collectors = [_Collector(given) for given in collectors]
        self._encoder = Encoder()

    def collect(
        self,
        scope: CollectionScope,
        arguments: tuple[Any, ...] = (),
        config: int = NONE,
        run: int = NONE,
    ) -> list[Collected]:
        """Gives the new rows, for a caller who has yet to learn their region."""
        added = []
        for collector in self._collectors:
            if collector.given.scope is scope:
                value = snapshot(collector.call(arguments))
                added.append(Collected(value, self._encoder.encode(value), config, run))
                collector.rows.append(added[-1])
        return added

    def store(self, tables: Tables) -> list[object]:
        """Gives the objects behind the rows. They go by collector, which orders the columns."""
        for collector in self._collectors:
            if collector.given.scope is CollectionScope.ONCE:
                # Each config has the value, as the profile may be joined with another machine's.
                configs = range(tables.row_count("configs"))
                collector.rows = [
                    Collected(row.value, row.text, at, NONE)
                    for row in collector.rows
                    for at in configs
                ]
            rows = collector.rows
            columns: dict[str, list[Any]] = {
                "name": [collector.given.name] * len(rows),
                "scope": [collector.given.scope.value] * len(rows),
                "config": [row.config for row in rows],
                "run": [row.run for row in rows],
                "region": [row.region for row in rows],
                "value": [row.text for row in rows],
            }
            tables.append("collected", columns)
        return [row.value for collector in self._collectors for row in collector.rows]
