"""One sweep of 100,000 launches, and 1,000 sweeps in a row: records, time and memory.

Needs nvcc. It exits with 1 if a record is lost.
"""

import ctypes
import gc
import re
import sys
import time
from pathlib import Path

from spinning import free_bytes, spin

import kernelscope


def sweep(runs: int) -> kernelscope.Profile:
    @kernelscope.analyze.kernel(runs=runs, output="quiet")
    def one_launch() -> None:
        with kernelscope.annotate("spin"):
            spin(1000)

    return one_launch()


def host_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def settled_host_bytes() -> int:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    return host_bytes("VmRSS")


class HeapFigures(ctypes.Structure):
    _fields_ = (
        ("others", ctypes.c_size_t * 7),
        ("in_use", ctypes.c_size_t),
        ("rest", ctypes.c_size_t * 2),
    )


def heap_bytes() -> int:
    """What malloc has handed out, which shows growth that is too slow to fill a page."""
    read = ctypes.CDLL(None).mallinfo2
    read.restype = HeapFigures
    return read().in_use


def sweep_often() -> None:
    print(
        f"{'sweeps':>8}{'ms each':>10}{'host growth, KiB':>20}"
        f"{'heap, KiB':>12}{'device growth, KiB':>20}"
    )
    host, heap, device = settled_host_bytes(), heap_bytes(), free_bytes()
    for done in range(200, 1001, 200):
        start = time.perf_counter()
        for _ in range(200):
            sweep(3)
        each_ms = (time.perf_counter() - start) / 200 * 1e3
        grown = settled_host_bytes() - host, heap_bytes() - heap, device - free_bytes()
        print(
            f"{done:>8}{each_ms:>10.2f}{grown[0] >> 10:>20}{grown[1] >> 10:>12}{grown[2] >> 10:>20}"
        )


def sweep_long() -> None:
    print(f"{'launches':>8}{'recorded':>10}{'us each':>10}{'peak host bytes each':>22}")
    for launches in (10_000, 100_000):
        before, start = settled_host_bytes(), time.perf_counter()
        recorded = sweep(launches).tables.row_count("activities")
        each_us = (time.perf_counter() - start) / launches * 1e6
        each_bytes = (host_bytes("VmHWM") - before) / launches
        print(f"{launches:>8}{recorded:>10}{each_us:>10.1f}{each_bytes:>22.0f}", flush=True)
        if recorded != launches:
            sys.exit("Records were lost.")


if __name__ == "__main__":
    for _ in range(20):  # attaches, and loads what a sweep needs
        sweep(3)
    sweep_long()
    sweep_often()
