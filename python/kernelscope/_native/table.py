"""Moves C tables to and from columns: numpy arrays of int64, float64 or str objects."""

import ctypes
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelscope._native.library import call_for_text, checked, decode, encode, function

Columns = dict[str, NDArray[Any]]
Row = dict[str, Any]
ColumnsLike = Mapping[str, Sequence[Any] | NDArray[Any]]

INT, REAL, TEXT = range(3)

row_count = function("ks_table_row_count", c_size_t, c_void_p)
_column_count = function("ks_table_column_count", c_size_t, c_void_p)
_column_name = function("ks_table_column_name", c_char_p, c_void_p, c_size_t)
_column_type = function("ks_table_column_type", c_int, c_void_p, c_size_t)
_read_tail = checked("ks_table_read_tail", c_void_p, c_char_p, c_size_t, c_void_p)
_from_columns = checked("ks_table_from_columns", c_void_p, c_size_t, c_size_t, c_void_p)
_format = checked("ks_table_format", c_void_p, c_void_p)
_format_duration = checked("ks_duration_format", c_double, c_void_p)
_free = function("ks_table_free", None, c_void_p)


class _Column(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("type", c_int), ("cells", c_void_p))


def column_types(table: int) -> dict[str, int]:
    positions = range(_column_count(table))
    return {decode(_column_name(table, at)): _column_type(table, at) for at in positions}


def read_table(table: int) -> Columns:
    """Copies every column of a C table."""
    return read_columns(table, column_types(table))


def read_columns(table: int, types: Mapping[str, int], first_row: int = 0) -> Columns:
    return {name: read_column(table, name, kind, first_row) for name, kind in types.items()}


def row_at(columns: Columns, at: int) -> Row:
    return {name: cells.item(at) for name, cells in columns.items()}


def read_column(table: int, name: str, kind: int, first_row: int = 0) -> NDArray[Any]:
    rows = max(row_count(table) - first_row, 0)
    cells: NDArray[Any] = np.empty(rows, np.float64 if kind == REAL else np.int64)
    _read_tail(table, encode(name), first_row, cells.ctypes.data)
    return _texts_at(cells) if kind == TEXT else cells


def _texts_at(addresses: NDArray[np.int64]) -> NDArray[np.object_]:
    """Decodes each distinct text once, and all in one call, as there may be millions."""
    distinct, positions = np.unique(addresses, return_inverse=True)
    texts = decode(b"\0".join((c_char_p * len(distinct)).from_buffer(distinct.data))).split("\0")
    return np.array(texts, dtype=object)[positions]


def call_for_table(producer: Callable[..., None], *arguments: Any) -> Columns:
    """Calls a function whose last parameter is a `ks_table **`, and frees what it returned."""
    with owned(producer, *arguments) as table:
        return read_table(table)


@contextmanager
def owned(producer: Callable[..., None], *arguments: Any) -> Iterator[int]:
    table = c_void_p()
    producer(*arguments, ctypes.byref(table))
    try:
        yield table.value or 0
    finally:
        _free(table)


class PackedColumns:
    """Columns laid out as C's `ks_column` array. It keeps the memory that they point to."""

    def __init__(self, columns: ColumnsLike, types: Mapping[str, int]) -> None:
        lengths = {len(cells) for cells in columns.values()}
        if len(lengths) > 1:
            raise ValueError(f"Columns of one table differ in length: {sorted(lengths)}.")
        self._texts: list[NDArray[np.uint8]] = []
        self._cells = {name: self._pack(cells, types[name]) for name, cells in columns.items()}
        packed = [
            _Column(encode(name), types[name], cells.ctypes.data)
            for name, cells in self._cells.items()
        ]
        self.arguments = ((_Column * len(packed))(*packed), len(packed), max(lengths, default=0))

    def _pack(self, cells: Sequence[Any] | NDArray[Any], kind: int) -> NDArray[Any]:
        if kind != TEXT:
            return np.ascontiguousarray(cells, np.float64 if kind == REAL else np.int64)
        if isinstance(cells, np.ndarray) and len(cells) > 1 and cells.strides == (0,):
            return np.repeat(self._pack(cells[:1], kind), len(cells))  # one text stands for all
        distinct = dict.fromkeys(cells)
        self._texts.append(block := _end_to_end(distinct))
        ends = np.flatnonzero(block == 0)
        addresses = block.ctypes.data + np.concatenate(([0], ends[:-1] + 1))
        if len(distinct) == len(cells):
            return addresses
        address_of = dict(zip(distinct, addresses.tolist(), strict=True))
        return np.fromiter(map(address_of.__getitem__, cells), np.int64, len(cells))


def _end_to_end(texts: Iterable[str]) -> NDArray[np.uint8]:
    """C strings in one block. A buffer for each would take seconds for a million."""
    joined = "\0".join([text.replace("\0", "\\x00") for text in texts]) + "\0"
    return np.frombuffer(joined.encode(errors="backslashreplace"), np.uint8)


def format_table(columns: ColumnsLike) -> str:
    """Lays columns out as aligned text. Anything but a number is shown as its `str`."""
    arrays = {name: np.asarray(cells) for name, cells in columns.items()}
    types = types_of(arrays)
    shown: ColumnsLike = {
        name: [str(cell) for cell in cells] if types[name] == TEXT else cells
        for name, cells in arrays.items()
    }
    with temporary_table(shown, types) as table:
        return call_for_text(_format, table)


@contextmanager
def temporary_table(columns: ColumnsLike, types: Mapping[str, int]) -> Iterator[int]:
    packed = PackedColumns(columns, types)
    with owned(_from_columns, *packed.arguments) as table:
        yield table


def types_of(columns: Columns) -> dict[str, int]:
    return {
        name: {"i": INT, "f": REAL}.get(cells.dtype.kind, TEXT) for name, cells in columns.items()
    }


def format_duration(ns: float) -> str:
    """Four digits and the unit that suits them, such as "10.62 us"."""
    return call_for_text(_format_duration, ns)
