"""What call sites use of PyTorch, with the texts of the NVTX ranges that PyTorch 2.16 pushes."""

import ctypes
import itertools
import os
from contextlib import contextmanager
from types import SimpleNamespace

# The program's own copy of NVTX, which looks for a tool when it is first used.
nvtx = ctypes.CDLL(os.path.join(os.environ["LD_LIBRARY_PATH"], "libtorch_nvtx.so"))  # noqa: PTH118
profilers, _ids = [], itertools.count(1)

_C = SimpleNamespace(
    _profiler=SimpleNamespace(
        ProfilerState=SimpleNamespace(NVTX="NVTX"),
        ProfilerConfig=lambda state, shapes, memory, stack, flops, modules, experimental: state,
        _ExperimentalConfig=object,
    )
)
autograd = SimpleNamespace(
    _enable_profiler=lambda config, activities: profilers.append(config),
    _disable_profiler=profilers.pop,
)


@contextmanager
def nvtx_range(text):
    nvtx.fake_push_range(text.encode())
    yield
    nvtx.fake_pop_range()


def operator(name, sequence=None, sizes=None):
    assert profilers
    numbered = "" if sequence is None else f", seq = {sequence}"
    shaped = f", sizes = {sizes}, input_op_ids = [(0,-1)]" if sizes else ""
    return nvtx_range(f"{name}{numbered}, op_id = {next(_ids)}{shaped}")
