"""Who launched it: Python's stacks, and PyTorch's names through a stand-in."""

import cProfile
import gc
import os
import sys
import textwrap
import threading
import weakref
from pathlib import Path

import pytest

import doubles
import kernelscope

TESTS = Path(__file__).parents[1]
WITH_STAND_IN = {"PYTHONPATH": f"{TESTS / 'stand_ins'}:{os.environ['PYTHONPATH']}"}


def run_traced(tmp_path, code, before=""):
    """In a process of its own, where the doubles count as a library."""
    header = f"""
import pathlib, sys, threading, time, kernelscope
from kernelscope._native import stacks
stacks.add_library(pathlib.Path({str(TESTS)!r}))
{before}
with kernelscope.trace() as traced:
    exec(compile({textwrap.dedent(code).strip()!r}, "<b>train.py", "exec"))
traced.save(sys.argv[1])
print(traced, getattr(sys.modules.get("torch"), "profilers", ""))
"""
    result = doubles.run(header, tmp_path / "p.json", **WITH_STAND_IN)
    assert result.returncode == 0, result.stderr
    return kernelscope.load(tmp_path / "p.json"), result.stdout


def test_launches_copies_and_gaps_have_the_users_innermost_line(gpu, tmp_path):
    code = """
        def layer():
            gpu.launch("inner", 50_000_000)
        layer()
        layer()
        gpu.synchronize()
        time.sleep(0.05)
        gpu.host_copy(1 << 20, 30_000_000, pageable=True)
        gpu.allocate(30_000_000)
        gpu.launch("outer")
    """
    profile, text = run_traced(tmp_path, code)
    samples = profile.samples()
    assert (set(samples.File), samples.Line.tolist()) == ({"<b>train.py"}, [2, 2, 9])
    assert "<b>train.py:3 in <module>\n<b>train.py:2 in layer\n" in samples.Stack[0]
    assert "<b>train.py:4 in <module>\n<b>train.py:2 in layer\n" in samples.Stack[1]
    assert "Operator" not in samples
    assert profile.copies().Line.tolist() == [7]
    found = set(profile.findings()[["Rule", "Line"]].itertuples(index=False, name=None))
    assert found >= {("host-sync", 5), ("host-gap", 6), ("pageable-copy", 7), ("allocation", 8)}
    assert ["100", "<b>train.py:2"] in [line.split()[::6] for line in text.splitlines()]
    profile.report(tmp_path / "p.html")
    assert "<b>train" not in (tmp_path / "p.html").read_text()


MODEL = """
    import torch
    from torch.nn.modules.module import Module
    def linear():
        with torch.operator("aten::linear", 4), torch.operator("aten::addmm", 5, [[8], [4, 8]]):
            gpu.launch("gemm")
    def backward():
        with torch.operator("autograd::engine::evaluate_function: AddmmBackward0"):
            with torch.operator("AddmmBackward0", 5), torch.operator("aten::mm", 0, [[8, 4]]):
                gpu.launch("gemm_grad")
            with torch.operator("aten::add_"):
                gpu.launch("accumulate")
    with torch.nvtx_range("step"):
        Module(lambda block: block(), block=Module(lambda up: up(), up=Module(linear)))()
        engine = threading.Thread(target=backward)
        engine.start(), engine.join()
        with torch.operator("Optimizer.step#SGD.step"), torch.nvtx_range("own"):
            with torch.operator("aten::_foreach_add_"):
                gpu.launch("update")
        gpu.launch("plain")
"""


def assert_names_the_model(profile):
    columns = ["Kernel", "Line", "Operator", "Module", "Shapes", "Phase"]
    samples = profile.samples()
    assert samples[columns][:4].values.tolist() == [
        ["gemm", 5, "aten::addmm", "Module.block.up", "[[8], [4, 8]]", "forward"],
        ["gemm_grad", 4, "aten::mm", "Module.block.up", "[[8, 4]]", "backward"],
        ["accumulate", 4, "aten::add_", "Module.block.up", "", "backward"],
        ["update", 18, "aten::_foreach_add_", "", "", "optimizer"],
    ]
    assert samples.Annotation.tolist() == ["step", "", "", "step/own", "step"]
    assert samples.Operator[4] == ""


def test_pytorchs_names_and_a_backward_kernels_forward_line(gpu, tmp_path):
    profile, text = run_traced(tmp_path, MODEL)
    assert_names_the_model(profile)
    assert {"Module.block.up", "aten::addmm"} <= set(text.split())
    assert text.endswith(" []\n"), "PyTorch's profiler must be off again"


def test_run_with_stacks_has_the_same(run, tmp_path):
    (tmp_path / "train.py").write_text(textwrap.dedent(MODEL).strip())
    start = f"""
import pathlib, runpy, threading
from kernelscope._native import stacks
stacks.add_library(pathlib.Path({str(TESTS)!r}))
from doubles import gpu
gpu.synchronize()  # CUDA starts before the model runs, as moving it to the GPU makes it
runpy.run_path({str(tmp_path / "train.py")!r}, globals())
"""
    result = run("--stacks", "--", sys.executable, "-c", start, env=WITH_STAND_IN)
    assert_names_the_model(result.profile)
    assert "kernelscope:" not in result.summary
    chosen = run("--module", r"block\.up$", "--", sys.executable, "-c", start, env=WITH_STAND_IN)
    assert chosen.rows("Kernel") == ["gemm", "gemm_grad", "accumulate"]


@pytest.mark.parametrize(
    ("before", "note"),
    [
        ("import torch; del torch._C._profiler", "profiler could not be started"),
        ("import os; os.environ['NVTX_INJECTION64_PATH'] = 'libm.so.6'", "another NVTX tool"),
    ],
)
def test_without_operators_there_are_lines_modules_and_a_note(gpu, tmp_path, before, note):
    code = "from torch.nn.modules.module import Module\nModule(gpu.launch)()"
    profile, text = run_traced(tmp_path, code, before)
    assert profile.samples()[["Line", "Module", "Operator"]].values.tolist() == [[2, "Module", ""]]
    assert note in text


def test_operators_arrive_although_pytorch_used_nvtx_before_the_trace(gpu, tmp_path):
    code = "with torch.operator('aten::erf'):\n    gpu.launch()"
    profile, _ = run_traced(tmp_path, code, "import torch; torch.nvtx.fake_pop_range()")
    assert list(profile.samples().Operator) == ["aten::erf"]


def test_generators_exceptions_and_threads_keep_the_stack_right(gpu):
    lines = []

    def launch():
        lines.append(sys._getframe(1).f_lineno)
        gpu.launch()

    def batches():
        for _ in range(2):
            yield launch()
        raise KeyError

    with kernelscope.trace() as traced:
        with pytest.raises(KeyError):
            for _ in batches():
                launch()
        thread = threading.Thread(target=lambda: launch())
        thread.start()
        thread.join()
        launch()
    callers = [stack.splitlines()[-3] for stack in traced.profile.samples().Stack]
    assert [caller.split()[0] for caller in callers] == [f"{__file__}:{line}" for line in lines]


def test_no_frame_is_kept_alive(gpu):
    class Tensor:
        pass

    def step():
        tensor = Tensor()
        gpu.launch()
        return weakref.ref(tensor)

    gc.disable()
    try:
        with kernelscope.trace():
            assert step()() is None
    finally:
        gc.enable()
    assert threading.getprofile() is None


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="cProfile no longer takes the function")
def test_another_python_profiler_is_left_alone(gpu):
    with (
        pytest.warns(RuntimeWarning, match="cProfile"),
        cProfile.Profile() as profiler,
        kernelscope.trace() as traced,
    ):
        gpu.launch()
    assert len(traced.profile.samples()) == 1
    assert any("launch" in str(entry.code) for entry in profiler.getstats())


def test_a_profile_function_set_inside_is_kept_and_noted(gpu):
    def own(*_):
        pass

    try:
        with pytest.warns(RuntimeWarning, match="function of its own"), kernelscope.trace():
            sys.setprofile(own)
        assert sys.getprofile() is own
    finally:
        sys.setprofile(None)
