"""Sweeps of real PyTorch kernels, through Nsight Python's interface."""

import functools
import operator

import pandas as pd
import pytest

import kernelscope
import nsight
from gpu.measuring import DRAM_READ, INSTRUCTIONS, MANY_PASSES, MIB, TIME

kernel = functools.partial(nsight.analyze.kernel, verbosity=nsight.VerbosityLevel.SILENT)
ELEMENTWISE = "vectorized_elementwise_kernel"


def test_a_matmul_sweep_gives_a_table_a_plot_and_a_file(torch, tmp_path):
    pytest.importorskip("matplotlib")

    @nsight.analyze.plot(tmp_path / "matmul.png", metric="TFLOPS")
    @kernel(
        configs=[1024, 2048, 4096],
        runs=10,
        derive_metric=lambda ns, n: {"TFLOPS": (2 * n**3 / ns / 1e3, "TFLOP/s")},
    )
    def matmul(n):
        a = torch.randn(n, n, device="cuda")
        with nsight.annotate("torch"):
            a @ a

    results = matmul()
    print(results)
    frame = results.to_dataframe()
    assert frame["NumRuns"].tolist() == [10] * 6
    assert frame["AvgValue"][2] / frame["AvgValue"][1] == pytest.approx(8, rel=0.25)
    assert set(frame["GPU"]) == {torch.cuda.get_device_name()}
    assert (tmp_path / "matmul.png").stat().st_size > 1000
    results.save(tmp_path / "matmul.json")
    pd.testing.assert_frame_equal(kernelscope.load(tmp_path / "matmul.json").to_dataframe(), frame)


def test_tensors_are_configs_and_come_back_as_themselves(torch):
    tensors = [torch.zeros(2**20, device="cuda") for _ in range(2)]

    @kernel(configs=tensors, runs=2)
    def add(x, dtype=torch.float32):
        with nsight.annotate("add"):
            x + x

    results = add()
    frame = results.to_dataframe()
    assert all(map(operator.is_, frame["x"], tensors))
    assert frame["Kernel"].tolist() == [ELEMENTWISE] * 2
    assert frame["dtype"].tolist() == [torch.float32] * 2
    assert "Tensor(1048576, float32) #2" in str(results)


def test_backward_kernels_are_combined_and_can_be_ignored(torch):
    def step():
        x = torch.ones(2**20, device="cuda", requires_grad=True)
        loss = x.sin().sum()
        with nsight.annotate("backward"):
            loss.backward()
        with nsight.annotate("mixed"):
            (x.detach() + 1).sum()

    with pytest.raises(RuntimeError, match="More than one"):
        kernel(step)()
    results = kernel(combine_kernel_metrics=operator.add)(step)()
    totals = results.samples().groupby("Annotation", sort=False)[TIME].sum()
    assert results.to_dataframe()["AvgValue"].tolist() == totals.tolist()
    assert results.to_dataframe()["Kernel"][0].count("|") >= 2
    ignoring = kernel(combine_kernel_metrics=max, ignore_kernel_list=[ELEMENTWISE])(step)()
    assert ignoring.to_dataframe()["Kernel"][1] == "reduce_kernel"


def test_running_out_of_memory_is_a_failed_row(torch):
    @kernel(configs=[2**10, 2**40, 2**12], metrics=[TIME, DRAM_READ])
    def fill(n):
        with nsight.annotate("fill", ignore_failures=True):
            torch.ones(n, device="cuda")

    with pytest.warns(RuntimeWarning, match="OutOfMemoryError"):
        frame = fill().to_dataframe()
    assert frame["NumRuns"].tolist() == [1, 1, 0, 0, 1, 1]
    assert frame["Unit"].tolist() == ["ns", "byte"] * 3


def test_ctrl_c_propagates_and_the_next_sweep_works(torch):
    x = torch.ones(8, device="cuda")

    @kernel
    def add(interrupt):
        with nsight.annotate("add", ignore_failures=True):
            x + x
            if interrupt:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        add(True)
    assert 500 < add(False).to_dataframe()["AvgValue"][0] < 5000


def test_function_replay_collects_once_a_run_across_several_batches(kernels):
    collected = []
    collectors = [("note", lambda: collected.append(1), "run")]

    @kernel(runs=70, metrics=MANY_PASSES, replay_mode="function", info_collectors=collectors)
    def spin():
        with nsight.annotate("spin"):
            kernels.spin(5000)

    assert spin().to_dataframe()["NumRuns"].tolist() == [70] * len(MANY_PASSES)
    assert len(collected) == 70


def test_automatic_runs_settle_on_a_steady_kernel(kernels):
    @kernel(configs=[10_000, 100_000], runs="auto", warmup=1, cache_control="region")
    def spin(ns):
        with nsight.annotate("spin"):
            kernels.spin(ns)

    results = spin()
    print(results)
    frame = results.to_dataframe()
    assert frame["NumRuns"].between(8, 100).all()
    assert (frame["AvgValue"] - frame["ns"]).between(0, 1200).all()


@pytest.mark.parametrize("replay_mode", ["function", "range"])
def test_automatic_runs_repeat_each_batch_for_every_pass(kernels, replay_mode):
    size = 8 * MIB
    with kernels.zeros(size) as data:

        @kernel(runs="auto", metrics=[INSTRUCTIONS, *MANY_PASSES[4:]], replay_mode=replay_mode)
        def increment():
            with nsight.annotate("in place"):
                kernels.increment(data, size)

        results = increment()
        counts, passes = results.samples()[INSTRUCTIONS], int(results.tables.setting("passes"))
        assert passes > 1 and len(counts) >= 3
        assert counts.to_numpy() == pytest.approx(counts.median(), rel=0.01)
        assert kernels.int_at(data) == passes * len(counts)


def test_a_sweep_has_hotspots_for_each_config(kernels):
    @kernel(configs=[200_000, 400_000], runs=2, hotspots=True)
    def spin(ns):
        with nsight.annotate("spin"):
            kernels.launch("spin", ns, blocks=132, threads=128)

    results = spin()
    print(results.hotspots())
    assert results.to_dataframe()["NumRuns"].tolist() == [2, 2]
    functions = results.hotspots().functions()
    times = functions[functions["Function"] == "spin"]["TotalNs"].tolist()
    assert sorted(times) == pytest.approx([200_000, 400_000], rel=0.05)
