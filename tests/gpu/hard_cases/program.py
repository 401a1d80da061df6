"""program.cu from Python. It is compiled on first use, and kept in build/."""

import ctypes
import functools
import hashlib
import os
import subprocess
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

_SOURCE = Path(__file__).with_suffix(".cu")
_BUILD = _SOURCE.parents[3] / "build"


class CudaError(RuntimeError):
    pass


def library_path():
    digest = hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:12]
    path = _BUILD / f"hard-cases-{digest}.so"
    if not path.exists():
        _BUILD.mkdir(exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        options = ["-arch=native", "-shared", "-Xcompiler=-fPIC"]
        subprocess.run(["nvcc", *options, "-o", unfinished, _SOURCE], check=True)
        unfinished.replace(path)
    return path


@functools.cache
def _library():
    return ctypes.CDLL(str(library_path()))


def _call(name, *arguments):
    if error := getattr(_library(), name)(*arguments):
        raise CudaError(f"{name} gave CUDA error {error}")


def _fetch(kind, name, *arguments):
    result = kind()
    _call(name, *arguments, byref(result))
    return result.value


def spin(ns, blocks=1, stream=0):
    _call("launch_spin", c_uint64(ns), blocks, stream)


def spins(ns, count):
    _call("launch_spins", c_uint64(ns), count)


def chain(steps):
    _call("launch_chain", steps)


def walk(stream=0):
    _call("launch_walk", stream)


def meeting():
    """Two kernels, on two streams, that wait for each other for up to a second."""
    _call("launch_meeting")


def missed_meetings():
    return _fetch(c_uint, "count_missed_meetings")


def cooperative(ns, blocks):
    _call("launch_cooperative", c_uint64(ns), blocks)


def clusters(ns, blocks, cluster):
    _call("launch_clusters", c_uint64(ns), blocks, cluster)


def fault():
    _call("launch_fault")


def memset(size, stream=0):
    _call("set_words", c_size_t(size), stream)


def copy(size, stream=0):
    _call("copy_words", c_size_t(size), stream)


def capture_loop(laps, ns):
    _call("capture_loop", laps, c_uint64(ns))


def capture_silent_nodes():
    _call("capture_silent_nodes")


def _launcher(graph):
    return functools.partial(_call, "launch_graph", c_void_p(graph), 0)


def capture(work):
    """Records `work(stream)` as a graph, and gives the function that launches it."""
    _call("begin_capture", 1)
    try:
        work(1)
    finally:
        graph = _fetch(c_void_p, "end_capture", 1)
    return _launcher(graph)


def synchronize():
    _call("synchronize")


def free_bytes():
    return _fetch(c_size_t, "count_free_bytes")


def allocate(size):
    return _fetch(c_void_p, "allocate", c_size_t(size))


def release(block):
    _call("release", c_void_p(block))
