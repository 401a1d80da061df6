"""Compiles known_answers.cu and launches it through the driver alone, with no framework."""

import ctypes
import hashlib
import os
import shutil
import subprocess
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import pytest

THREADS = 256
CUBINS = Path(__file__).resolve().parents[2] / "build/cubins"


def compile_cubin(source, flags, architecture):
    """Keeps the result, as many processes load the same kernels."""
    if shutil.which("nvcc") is None:
        pytest.skip("needs nvcc")
    command = ["nvcc", "-cubin", f"-arch={architecture}", *flags, str(source)]
    key = hashlib.sha256(repr(command).encode() + source.read_bytes()).hexdigest()
    cubin = CUBINS / f"{source.stem}-{key[:16]}.cubin"
    if not cubin.exists():
        CUBINS.mkdir(parents=True, exist_ok=True)
        unfinished = cubin.with_suffix(f".{os.getpid()}")
        subprocess.run([*command, "-o", unfinished], check=True)
        unfinished.replace(cubin)
    return cubin.read_bytes()


class KnownAnswers:
    def __init__(self, source=None, flags=()):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.context, self.module = c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), 0)
        self.call("cuCtxSetCurrent", self.context)
        source = source or Path(__file__).with_name("known_answers.cu")
        cubin = compile_cubin(source, flags, self.architecture())
        self.call("cuModuleLoadData", byref(self.module), cubin)

    def architecture(self):
        capability_major, capability_minor = 75, 76
        major, minor = c_int(), c_int()
        self.call("cuDeviceGetAttribute", byref(major), capability_major, 0)
        self.call("cuDeviceGetAttribute", byref(minor), capability_minor, 0)
        return f"sm_{major.value}{minor.value}"

    def call(self, name, *arguments):
        result = getattr(self.driver, name)(*arguments)
        assert result == 0, f"{name} gave {result}"

    def try_launch(self, name, *values, blocks=1, threads=1, stream=None):
        """Gives the driver's result. Plain integers are passed as 64 bits."""
        function = c_void_p()
        self.call("cuModuleGetFunction", byref(function), self.module, name.encode())
        values = [c_uint64(value) if isinstance(value, int) else value for value in values]
        arguments = (c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (blocks, 1, 1, threads, 1, 1)
        return self.driver.cuLaunchKernel(function, *shape, 0, stream, arguments, None)

    def launch(self, name, *values, **shape):
        assert self.try_launch(name, *values, **shape) == 0

    def spin(self, ns, stream=None):
        self.launch("spin", ns, stream=stream)

    def read_all(self, address, size):
        self.launch("read_all", address, blocks=size // 16 // THREADS, threads=THREADS)

    def increment(self, address, size):
        self.launch("increment", address, blocks=size // 4 // THREADS, threads=THREADS)

    def synchronize(self):
        self.call("cuCtxSynchronize")

    def stream(self):
        non_blocking = 1
        stream = c_void_p()
        self.call("cuStreamCreate", byref(stream), non_blocking)
        return stream

    def capture(self, launch):
        """A function that replays what `launch` puts in the stream that it is given."""
        stream, graph, executable = self.stream(), c_void_p(), c_void_p()
        self.call("cuStreamBeginCapture_v2", stream, 0)
        launch(stream)
        self.call("cuStreamEndCapture", stream, byref(graph))
        self.call("cuGraphInstantiateWithFlags", byref(executable), graph, c_uint64(0))
        return lambda: self.call("cuGraphLaunch", executable, stream)

    @contextmanager
    def zeros(self, size, allocate="cuMemAlloc_v2", *flags, free="cuMemFree_v2"):
        address = c_uint64()
        self.call(allocate, byref(address), c_size_t(size), *flags)
        try:
            self.call("cuMemsetD8_v2", address, 0, c_size_t(size))
            self.synchronize()
            yield address.value
        finally:
            self.call(free, address)

    def int_at(self, address):
        value = c_int()
        self.call("cuMemcpy", byref(value), c_uint64(address), c_size_t(4))
        return value.value

    def memory(self):
        """The free and the total bytes."""
        free, total = c_size_t(), c_size_t()
        self.call("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value, total.value
