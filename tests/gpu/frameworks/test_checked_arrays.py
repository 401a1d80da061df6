"""`compare` reads each framework's own arrays when it checks outputs."""

import numpy as np
import pytest

import kernelscope
from kernelscope.exceptions import MismatchError

VALUES = np.arange(4096, dtype=np.float32)


def in_cupy():
    x = pytest.importorskip("cupy").asarray(VALUES)
    return lambda factor: x * factor


def in_jax():
    x = pytest.importorskip("jax.numpy").asarray(VALUES)
    return lambda factor: (x * factor).block_until_ready()


def in_numba():
    pytest.importorskip("numba_cuda")
    cuda = pytest.importorskip("numba.cuda")
    x = cuda.to_device(VALUES)

    @cuda.jit
    def scale(x, factor, out):
        out[cuda.grid(1)] = x[cuda.grid(1)] * factor

    def scaled(factor):
        out = cuda.device_array_like(x)
        scale[128, 32](x, factor, out)
        return out

    return scaled


@pytest.mark.parametrize("framework", [in_cupy, in_jax, in_numba])
def test_only_the_right_answer_is_accepted(framework, monkeypatch):
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)  # numba-cuda 0.30 needs it
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    scaled = framework()

    def compare(factor):
        return kernelscope.compare(
            lambda: scaled(2.0), lambda: scaled(factor), check="timed", max_runs=16
        )

    assert compare(2.0).ratio == pytest.approx(1, abs=0.2)
    with pytest.raises(MismatchError):
        compare(2.1)
