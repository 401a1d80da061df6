"""The analyses of a profile's samples."""

import os
from ctypes import c_char_p, c_int64, c_size_t, c_void_p

from kernelscope._native.library import call_for_text, checked
from kernelscope._native.profile import Tables
from kernelscope._native.table import Columns, call_for_table

_kernels = checked("ks_hotspots_kernels", c_void_p, c_void_p)
_functions = checked("ks_hotspots_functions", c_void_p, c_void_p)
_with_builtins = checked("ks_hotspots_functions_with_builtins", c_void_p, c_void_p)
_lines = checked("ks_hotspots_lines", c_void_p, c_void_p)
_stalls = checked("ks_hotspots_stalls", c_void_p, c_void_p)
_waits = checked("ks_hotspots_waits", c_void_p, c_void_p)
_instructions = checked("ks_hotspots_instructions", c_void_p, c_char_p, c_void_p)
_format = checked("ks_hotspots_format_top", c_void_p, c_size_t, c_void_p)
_fold = checked("ks_hotspots_fold", c_void_p, c_void_p)
_fold_with_builtins = checked("ks_hotspots_fold_with_builtins", c_void_p, c_void_p)
_source = checked("ks_hotspots_source", c_void_p, c_int64, c_void_p)


def kernels(tables: Tables) -> Columns:
    return call_for_table(_kernels, tables)


def functions(tables: Tables, *, builtins: bool = False) -> Columns:
    return call_for_table(_with_builtins if builtins else _functions, tables)


def lines(tables: Tables) -> Columns:
    return call_for_table(_lines, tables)


def stalls(tables: Tables) -> Columns:
    return call_for_table(_stalls, tables)


def waits(tables: Tables) -> Columns:
    return call_for_table(_waits, tables)


def instructions(tables: Tables, nvdisasm: str | None) -> Columns:
    return call_for_table(_instructions, tables, nvdisasm and os.fsencode(nvdisasm))


def tree(tables: Tables, top: int = 0) -> str:
    return call_for_text(_format, tables, min(top, tables.row_count("sampled_kernels")))


def folded(tables: Tables, *, builtins: bool = False) -> str:
    return call_for_text(_fold_with_builtins if builtins else _fold, tables)


def source(tables: Tables, row: int) -> str:
    return call_for_text(_source, tables, row)
