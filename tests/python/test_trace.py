"""`kernelscope.trace`, and the same tables from `kernelscope run`, on the doubles."""

import json
import os
import sys
import time

import pytest

import doubles
import kernelscope
from doubles import Kernel
from kernelscope.exceptions import BusyError, UnsupportedError, UsageError
from kernelscope.files.trace import trace_pieces
from runs import TIME, python

MS = 1_000_000
STEP = """
gpu.launch("first", 1000)
gpu.host_copy(1 << 20, 5_000_000, pageable=True)
gpu.host_copy(64, to_device=False)
gpu.memset(32)
gpu.allocate(20_000_000)
gpu.load_module(20_000_000)
gpu.launch_graph(Kernel("node", 2000), Kernel("memset32"))
gpu.synchronize()
time.sleep(0.05)
gpu.launch("last", 3000)
"""


def assert_has_the_step(profile):
    assert profile.samples()[["Kernel", TIME]].values.tolist() == [
        ["first", 1000],
        ["node", 2000],
        ["last", 3000],
    ]
    copies = profile.copies()
    assert copies[["Kind", "Bytes", "DurationNs", "Pageable"]][:3].values.tolist() == [
        ["host to device", 1 << 20, 5 * MS, True],
        ["device to host", 64, 1000, False],
        ["memset", 32, 1000, False],
    ]
    assert copies.Kind[3] == "memset"
    idle = profile.idle().groupby("Cause").DurationNs.sum()
    assert (idle[["allocation", "module"]] > 19 * MS).all()
    assert idle["host"] > 49 * MS
    spans = profile.tables["spans"]
    busy = profile.samples()[TIME].sum() + copies.DurationNs.sum()
    assert idle.sum() + busy == (spans["end_ns"] - spans["start_ns"]).sum()


@pytest.fixture
def traced(gpu):
    gpu.launch("before", 5 * MS)
    with kernelscope.trace() as traced:
        exec(STEP, {"gpu": gpu, "time": time, "Kernel": Kernel})
    gpu.launch("after")
    return traced


def test_a_trace_has_the_kernels_copies_and_gaps(traced, gpu, tmp_path):
    assert "evict" not in " ".join(gpu.history())
    assert_has_the_step(traced.profile)
    traced.save(tmp_path / "p.json")
    assert_has_the_step(kernelscope.load(tmp_path / "p.json"))
    assert str(traced).startswith("Where ")
    traced.report(tmp_path / "p.html")
    assert "own work keeps the GPU idle" in (tmp_path / "p.html").read_text()


def test_a_run_has_the_same(run):
    result = run(*python(STEP))
    assert_has_the_step(result.profile)
    assert result.summary.lstrip().startswith("Where ")
    assert "(host-gap)" in result.summary
    assert "File" not in result.profile.samples()


def test_perfetto_gets_copies_and_waits(traced):
    events = json.loads("".join(trace_pieces(traced.profile.tables)))["traceEvents"]
    tracks = {one["tid"]: one["args"]["name"] for one in events if one["name"] == "thread_name"}
    track_of = {one["name"]: tracks[one["tid"]] for one in events if one["ph"] == "X"}
    assert track_of["host to device"].startswith("Copies on GPU 0")
    assert track_of["cuCtxSynchronize"] == "Waits and driver calls (host)"


def test_perfetto_gets_an_arrow_from_each_launch_to_its_kernel(traced):
    events = json.loads("".join(trace_pieces(traced.profile.tables)))["traceEvents"]
    slices = {(one["tid"], one["ts"]): one["name"] for one in events if one["ph"] == "X"}
    starts, ends = (
        {one["id"]: (one["tid"], one["ts"]) for one in events if one["ph"] == phase}
        for phase in "sf"
    )
    arrows = [(slices[starts[number]], slices[ends[number]]) for number in starts | ends]
    assert arrows == [("launch", "first"), ("launch", "node"), ("launch", "last")]
    assert all(0 <= starts[number][1] <= ends[number][1] for number in starts)


def test_a_traces_document_has_its_wall_time_and_lines(traced):
    document = traced.to_dict()
    assert sum(part["share_pct"] for part in document["wall_time"]) == pytest.approx(100)
    assert sum(line["total_ns"] for line in document["lines"]) == 6000
    assert document["modules"] == document["operators"] == document["matmuls"] == []


def test_a_run_that_cannot_time_copies_keeps_its_kernels(run):
    result = run(*python(STEP), env={"FAKE_SETTINGS": "refuses_copy_records=1"})
    assert (result.code, result.rows(TIME)) == (0, [1000, 2000, 3000])
    assert "Copies and idle time were not recorded" in result.summary
    assert result.profile.copies().empty


def test_an_empty_trace_has_empty_frames(gpu):
    with kernelscope.trace() as traced:
        pass
    profile = traced.profile
    assert profile.idle().empty and profile.steps().empty and profile.copies().empty
    assert list(profile.idle())[:3] == ["StartNs", "DurationNs", "Cause"]


def test_a_run_of_chosen_kernels_claims_no_idle_time(run):
    result = run("-k", "last", *python(STEP))
    assert "wall time" not in result.summary
    with pytest.raises(UnsupportedError, match="--kernel"):
        result.profile.idle()


def test_a_profiler_range_leaves_out_the_time_outside_it(run):
    code = """
        for size in (1, 2):
            gpu.copy(100)
            gpu.profiler_start()
            gpu.copy(size)
            gpu.launch()
            gpu.profiler_stop()
            gpu.copy(100)
            time.sleep(0.5)
    """
    profile = run("--profiler-range", *python(code)).profile
    assert profile.copies().Bytes.tolist() == [1, 2]
    assert profile.tables.row_count("spans") == 2
    assert profile.idle().DurationNs.sum() < 400 * MS


def test_idle_time_ends_where_a_kernel_lost_its_time(gpu):
    with pytest.warns(RuntimeWarning, match="dropped 1 records"), kernelscope.trace() as traced:
        gpu.launch()
        time.sleep(0.002)
        gpu.set(dropped_records=1)
        gpu.launch("lost", 5 * MS)
        gpu.launch()
    gaps, tables = traced.profile.idle(), traced.profile.tables
    assert (gaps.StartNs + gaps.DurationNs).max() == tables["activities"]["queued_ns"][1]


def test_annotations_are_ranges_in_every_trace(gpu):
    with kernelscope.annotate("earlier"):
        pass
    for _ in range(2):
        with kernelscope.trace(stacks=False) as traced, kernelscope.annotate("step"):
            gpu.launch()
        samples = traced.profile.samples()
        assert samples.Annotation.tolist() == ["step"]
        assert "File" not in samples


def test_an_exception_keeps_the_profile_and_leaves_nothing_behind(gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    environment, finders = dict(os.environ), list(sys.meta_path)
    with pytest.raises(KeyError), kernelscope.trace() as traced:
        gpu.launch()
        raise KeyError
    assert len(traced.profile.samples()) == 1
    assert (dict(os.environ), sys.meta_path, list(tmp_path.iterdir())) == (environment, finders, [])
    assert kernelscope.bench(gpu.launch, max_runs=5).profile.copies().empty


def test_a_benchmarks_copies_have_no_direction(gpu):
    copies = kernelscope.bench(lambda: gpu.copy(64), max_runs=5).profile.copies()
    assert set(copies.Kind) == {"copy"}
    assert copies.Pageable.isna().all()


def test_an_old_graphs_loops_are_doubted(gpu):
    kernelscope.detach()
    with pytest.warns(RuntimeWarning, match="only its last lap"), kernelscope.trace():
        gpu.launch_graph(Kernel("first"), Kernel("-"), Kernel("last"))


def test_a_graph_launch_without_records_is_doubted(gpu):
    with pytest.warns(RuntimeWarning, match="no kernel to 1 of the graph"), kernelscope.trace():
        gpu.launch_graph(Kernel("node"))
        gpu.launch_graph(Kernel("-"))


def test_ending_inside_a_capture_leaves_it_intact(gpu):
    with pytest.warns(RuntimeWarning, match="End the capture first"), kernelscope.trace():
        gpu.begin_capture(1)
        gpu.launch(stream=1)
    assert gpu.end_capture(1) == 1


def test_a_forked_child_leaves_the_trace_to_its_parent(gpu):
    code = """
        import os, kernelscope
        with kernelscope.trace() as traced:
            gpu.launch()
            if child := os.fork():
                os.wait()
                gpu.launch()
        print(len(traced.profile.samples()) if child else "child")
    """
    assert doubles.run(code).stdout == "child\n2\n"


def test_bad_use_is_explained(gpu, monkeypatch):
    with pytest.raises(TypeError, match="True or False"):
        kernelscope.trace(stacks="no")
    with kernelscope.trace() as traced:
        with pytest.raises(BusyError, match="nest"), kernelscope.trace():
            pass
        with pytest.raises(UsageError, match="after the block"):
            traced.save("p.json")
    assert str(traced) == "The GPU was given no work."
    with pytest.raises(UsageError, match="records once"), traced:
        pass
    monkeypatch.setenv("TMPDIR", "/no/such/folder")
    with pytest.raises(OSError, match="Set TMPDIR"), kernelscope.trace():
        pass


def test_a_trace_under_run_is_refused_and_harms_nothing(run):
    code = """
        import kernelscope
        gpu.launch("one")
        with contextlib.suppress(kernelscope.exceptions.BusyError), kernelscope.trace():
            gpu.launch("never")
        gpu.launch("two")
    """
    result = run("--stacks", *python(code))
    assert result.rows("Kernel") == ["one", "two"]
    assert result.profile.samples().Line.notna().all()
