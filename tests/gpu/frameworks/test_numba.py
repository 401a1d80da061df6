import numpy as np
import pytest

from kernelscope import hotspots


@pytest.fixture
def cuda(monkeypatch):
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)  # numba-cuda 0.30 needs it
    pytest.importorskip("numba_cuda")
    return pytest.importorskip("numba.cuda")


def test_shares_agree_with_timing(cuda, import_kernel, check_shares):
    kernel, data = import_kernel("numba"), cuda.to_device(np.ones(132 * 128, np.float32))
    check_shares(lambda *steps: kernel[132, 128](data, *map(np.int32, steps)), "numba")


def test_lines_need_no_option(cuda):
    @cuda.jit
    def spin(data):
        for _ in range(20000):
            data[0] = data[0] * 0.5 + 1

    data = cuda.to_device(np.ones(1))
    spin[132, 128](data)
    spots = hotspots(lambda: spin[132, 128](data))
    assert list(spots.kernels().Kernel) == ["spin"] and "lineinfo" not in spots.kernels().Notes[0]
    assert set(spots.lines().Source[:2]) == {
        "for _ in range(20000):",
        "data[0] = data[0] * 0.5 + 1",
    }
    assert not any(kernel.lineinfo for kernel in spin.overloads.values())


def notes_on_squaring(cuda, **options):
    @cuda.jit(**options)
    def square(data):
        at = cuda.grid(1)
        data[at] = data[at] * data[at]

    data = cuda.to_device(np.ones(1 << 24, np.float32))
    return hotspots(lambda: square[data.size // 256, 256](data)).kernels().Notes[0]


def test_an_optimised_kernel_of_short_blocks_needs_no_note(cuda):
    assert notes_on_squaring(cuda, lineinfo=True) == ""


@pytest.mark.parametrize("options", [{"debug": True}, {"lineinfo": True}])
def test_an_unoptimised_kernel_is_flagged(cuda, options):
    assert "not optimised" in notes_on_squaring(cuda, opt=False, **options)
