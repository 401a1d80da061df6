"""A profile that lives in C, read and extended a table at a time."""

import ctypes
import itertools
import os
import weakref
from ctypes import c_char_p, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelscope._native import table
from kernelscope._native.library import checked, decode, encode, function
from kernelscope.exceptions import FormatError, UsageError

_new = checked("ks_profile_new", c_void_p)
_free = function("ks_profile_free", None, c_void_p)
_table_name = function("ks_profile_table_name", c_char_p, c_size_t)
_table = function("ks_profile_table", c_void_p, c_void_p, c_char_p)
_append = checked("ks_profile_append", c_void_p, c_char_p, c_void_p, c_size_t, c_size_t)
_setting = function("ks_profile_setting", c_char_p, c_void_p, c_char_p)
_set = checked("ks_profile_set", c_void_p, c_char_p, c_char_p)
_metric_values = checked("ks_profile_metric_values", c_void_p, c_int64, c_void_p)
_save = checked("ks_profile_save", c_void_p, c_char_p)


_column_types: dict[str, dict[str, int]] = {}


def table_names() -> list[str]:
    """In an order in which each table refers only to itself and to earlier ones."""
    return [decode(name) for name in itertools.takewhile(bool, map(_table_name, itertools.count()))]


class Tables:
    """A `ks_profile`, which can be passed to C wherever one is expected."""

    fuller_file: str | None = None
    """The real path of the file that this was read from, if some of its data was skipped."""

    def __init__(self, pointer: c_void_p | None = None, *, borrowed: bool = False) -> None:
        """Takes `pointer` over unless it is `borrowed`. Without one, the profile is empty."""
        if pointer is None:
            pointer = c_void_p()
            _new(ctypes.byref(pointer))
        self._as_parameter_ = pointer
        if not borrowed:
            weakref.finalize(self, _free, pointer).atexit = False

    def _find(self, name: str) -> int:
        found: int | None = _table(self, encode(name))
        if found is None:
            raise FormatError(f"A profile has no table '{name}'.")
        return found

    def __getitem__(self, name: str) -> table.Columns:
        """A copy of one table."""
        return self.tail(name, 0)

    def column(self, name: str, column: str) -> NDArray[Any]:
        return table.read_column(self._find(name), column, self.column_types(name)[column])

    def tail(self, name: str, first_row: int) -> table.Columns:
        return table.read_columns(self._find(name), self.column_types(name), first_row)

    def row_count(self, name: str) -> int:
        return int(table.row_count(self._find(name)))

    def column_types(self, name: str) -> dict[str, int]:
        if name not in _column_types:
            _column_types[name] = table.column_types(self._find(name))
        return _column_types[name]

    def append(self, name: str, columns: table.ColumnsLike) -> None:
        """Adds rows. Columns that are left out are absent in them."""
        types = self.column_types(name)
        if unknown := columns.keys() - types.keys():
            raise FormatError(f"The table '{name}' has no column '{min(unknown)}'.")
        packed = table.PackedColumns(columns, types)
        _append(self, encode(name), *packed.arguments)

    def setting(self, key: str) -> str | None:
        value = _setting(self, encode(key))
        return None if value is None else decode(value)

    def set(self, key: str, value: str) -> None:
        _set(self, encode(key), encode(value))

    def metric_values(self, metric: int) -> NDArray[np.float64]:
        """One metric's value for each activity, or NaN where it has none."""
        values = np.empty(self.row_count("activities"))
        _metric_values(self, metric, values.ctypes.data)
        return values

    def save(self, path: str | os.PathLike[str]) -> None:
        if self.fuller_file == os.path.realpath(path):
            raise UsageError(
                f"Saving over {os.fspath(path)!r} would lose the data that was skipped when it was "
                "read. Choose another path, or upgrade Kernelscope."
            )
        _save(self, os.fsencode(path))
