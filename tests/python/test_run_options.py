"""`kernelscope run` choosing launches, and adding metrics or hotspots."""

import sys
from pathlib import Path

import pytest

import kernelscope
from runs import TIME, python

CHOICES = """
for at in range(1, 5):
    if at in (2, 4):
        gpu.profiler_start()
    gpu.launch(["_Z3addIfEvv", "_Z3addIiEvv"][at % 2], at)
    gpu.launch("gemm", 10 * at)
    gpu.profiler_stop()
gpu.launch_graph(Kernel("gemm", 50), Kernel("relu", 51))
gpu.profiler_start()
gpu.launch_graph(Kernel("gemm", 60), Kernel("relu", 61))
"""


@pytest.mark.parametrize(
    ("options", "times"),
    [
        ("--kernel ^ge|lu$", [10, 20, 30, 40, 50, 51, 60, 61]),
        ("--kernel add<int>", [1, 3]),
        ("--count 1", [1, 10, 51]),
        ("--skip 3 --count 2", [4, 40, 50]),
        ("--profiler-range", [2, 20, 4, 40, 60, 61]),
        ("--profiler-range --skip 1 -k gemm", [40, 60]),
    ],
)
def test_options_choose_launches(run, options, times):
    result = run(*options.split(), *python(CHOICES))
    assert result.rows(TIME) == times
    assert "Warning" not in result.summary


PLACES = """
gpu.launch("gemm", 100, grid=8)
with nvtx("step (1)"):
    gpu.launch("gemm", 200, grid=(4, 2))
    with nvtx("forward"):
        gpu.launch("gemm", 300, grid=8)
        gpu.launch("soft.max", 9000)
        gpu.launch_graph(Kernel("gemm", 400, grid=8), Kernel("relu", 41))
    gpu.launch("softXmax", 1)
gpu.launch_graph(Kernel("gemm", 500, grid=8), Kernel("relu", 51))
"""


@pytest.mark.parametrize(
    ("options", "times"),
    [
        (["--range", "/forward$"], [300, 9000, 400, 41]),
        (["--range", "step (1)"], [200, 1]),
        (["--range", "step", "--skip", "1", "-k", "gemm"], [300, 400]),
        (["--grid", "8"], [100, 300, 400, 500]),
        (["--grid", "4,2,1"], [200]),
        (["--grid", "8", "--range", "."], [300, 400]),
        (["--grid", "4,2", "--metrics", "dram__bytes.sum"], [200]),
        (["--slowest", "1"], [9000]),
        (["--slowest", "2", "--count", "2"], [100, 200, 9000]),
        (["--slowest", "1", "-k", "relu|X"], [41, 51]),
    ],
)
def test_launches_are_chosen_by_range_grid_and_time(run, options, times):
    assert run(*options, *python(PLACES)).rows(TIME) == times


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *((f"--grid={grid}", "is not a grid") for grid in ("", "0", "8,", "8x4", "1,2,3,4")),
        ("--range=(", "The range pattern '('"),
        ("--module=[", "The module pattern '['"),
        ("--slowest=2 --metrics=dram__bites.sum", "dram__bites"),
    ],
)
def test_a_bad_choice_is_refused_before_the_program_runs(run, options, message):
    result = run(*options.split(), *python("print('ran')"))
    assert (result.code, result.output) == (2, "")
    assert message in result.summary


def test_a_program_that_fails_is_not_run_again_for_its_slowest(run):
    result = run("--slowest=1", *python("gpu.launch(); print('ran'); sys.exit(3)"))
    assert (result.code, result.output) == (3, "ran\n")
    assert "ended with 3" in result.summary


def test_a_chosen_graph_that_has_no_counters_was_still_chosen(run):
    code = "gpu.launch('gemm'); gpu.launch_graph(Kernel('node'))"
    summary = run("-k", "node", "--metrics", "dram__bytes_read.sum", *python(code)).summary
    assert "graphs are left out" in summary and "chose none" not in summary


def test_choosing_nothing_lists_what_ran(run):
    assert "It launched: add, gemm, relu." in run("-k", "conv", *python(CHOICES)).summary
    assert "lists its ranges" in run("--range", "conv", *python(PLACES)).summary
    assert "cudaProfilerStart" in run("--profiler-range", *python("gpu.launch()")).summary


def test_eviction_precedes_chosen_launches_and_is_not_recorded(run):
    code = 'gpu.launch("a"); gpu.launch("b"); print(*gpu.history())'
    result = run("--cache-control", "all", "-k", "b", *python(code))
    assert result.output == "a kernelscope_evict b\n"
    assert result.rows("Kernel") == ["b"]
    assert result.profile.tables.setting("cache_control") == "all"


def test_eviction_is_set_up_before_any_kernel_can_be_waiting(run):
    code = """
        for device in range(2):
            gpu.use_device(device)
            gpu.launch(f"on_{device}")
            print(gpu.calls("cuKernelGetFunction"), gpu.calls("cuMemAlloc"))
            gpu.launch(f"on_{device}")
        print(gpu.calls("cuKernelGetFunction"), gpu.calls("cuMemAlloc"))
    """
    options = ("--skip", "1", "--cache-control", "all")
    result = run(*options, *python(code), env={"FAKE_SETTINGS": "devices=2"})
    assert result.output.splitlines() == ["1 1", "2 2", "2 2"]
    assert result.rows("Kernel") == ["on_0", "on_1"]


def test_eviction_is_set_up_before_a_stream_can_be_waiting(run):
    code = 'gpu.wait_for_host(); print(gpu.calls("cuMemAlloc")); gpu.launch("a")'
    assert run("--cache-control", "all", *python(code)).output == "1\n"


@pytest.mark.parametrize(("chosen", "code"), [("a", 0), ("b", 2)])
def test_no_room_to_evict_matters_only_where_a_launch_is_chosen(run, chosen, code):
    program = 'gpu.launch("a"); gpu.set(free_bytes=0); gpu.use_device(1); gpu.launch("b")'
    options = ("-k", chosen, "--cache-control", "all")
    result = run(*options, *python(program), env={"FAKE_SETTINGS": "devices=2"})
    assert (result.code, "Evicting L2 needs" in result.summary) == (code, code != 0)


@pytest.mark.parametrize("first", ['launch("long", 3e8', 'launch_graph(Kernel("long", 3e8)'])
@pytest.mark.parametrize(("stream", "is_overlapped"), [(1, False), (2, True)])
def test_an_eviction_beside_a_kernel_is_warned_of(run, first, stream, is_overlapped):
    code = f'gpu.{first}, stream=1); gpu.launch("short", stream={stream})'
    result = run("--cache-control", "all", *python(code))
    assert list(result.profile.tables["warnings"]["kind"]) == ["streams"] * is_overlapped
    assert ("1 of the launches ran while L2" in result.summary) == is_overlapped
    assert ("'long'" in result.summary) == is_overlapped


@pytest.mark.parametrize(("cupti", "kinds"), [(130001, "1 4 4"), (130300, "1 1 1")])
def test_with_chosen_kernels_copies_are_timed_only_where_a_graph_would_leak(run, cupti, kinds):
    code = """
        for launch in (gpu.launch, *[lambda: gpu.launch_graph(Kernel())] * 2):
            launch()
            print(gpu.calls("cuptiActivityEnable"))
    """
    result = run("-k", ".", *python(code), env={"FAKE_SETTINGS": f"cupti_version={cupti}"})
    assert result.output.split() == kinds.split()


@pytest.mark.parametrize("options", [(), ("--hotspots",)])
def test_copies_and_memsets_are_left_out(run, options):
    code = 'gpu.copy(64); gpu.launch_graph(Kernel("only", 5e5)); gpu.copy(64); gpu.memset(64)'
    result = run(*options, *python(code))
    assert list(result.profile.tables["activities"]["kind"]) == ["kernel"]
    assert "Warning" not in result.summary


@pytest.mark.parametrize("more", ["launch__grid_size", "smsp__sass_inst_executed.sum"])
def test_counters_reach_their_launches_and_apply_each_once(run, more):
    code = f"""
        for at in range(1, 81):
            with nvtx(str(at)):
                counters = {{"dram__bytes_read.sum": 7 * at, "{more}": at}}
                gpu.launch("chosen", 1000 + at, grid=at, adds=1, counters=counters)
            gpu.launch("other", adds=1)
        gpu.launch_graph(Kernel("chosen"))
        gpu.launch("chosen_nccl")
        print(gpu.get("memory"))
    """
    result = run("--metrics", f"dram__bytes_read.sum,{more}", "-k", "chosen", *python(code))
    assert (result.code, result.output) == (0, "160\n")
    assert result.rows("Annotation", TIME, "dram__bytes_read.sum", more) == [
        (str(at), 1000 + at, 7 * at, at) for at in range(1, 81)
    ]
    assert "graphs are left out" in result.summary
    assert "other GPUs are left out" in result.summary
    assert "283.5" in result.summary


def test_launch_metrics_need_no_counters(run):
    code = 'gpu.launch("k", 70, grid=3); gpu.launch_graph(Kernel("node", 80))'
    result = run("--metrics", "launch__grid_size", *python(code))
    assert result.rows(TIME, "launch__grid_size")[0] == (70, 3)
    assert result.rows(TIME) == [70, 80]
    assert "graph" in result.profile.tables["values"]["reason"][1]


def test_refused_counters_leave_the_program_running(run):
    code = 'gpu.fail("cuptiRangeProfilerEnable", 35); gpu.launch(); gpu.launch(); print("done")'
    result = run("--metrics", "dram__bytes_read.sum", *python(code))
    assert (result.code, result.output) == (2, "done\n")
    assert "administrators" in result.summary


@pytest.mark.parametrize("ending", ["", "libc.abort()"])
def test_hotspots_come_beside_the_launches(run, ending):
    code = f'[gpu.launch(name, 50_000) for name in ("hot", "warm", "hot", "other")]; {ending}'
    result = run("--hotspots", "-k", "hot|warm", "--top", "1", *python(code))
    tables = result.profile.tables
    assert result.rows("Kernel", TIME) == [("hot", 50_000), ("warm", 50_000), ("hot", 50_000)]
    assert list(tables["sampled_kernels"]["launches"]) == [2, 1]
    assert tables.row_count("devices") == 1
    assert result.summary.count("samples from") == 1


def test_hotspots_keep_their_code_and_lines(run, gpu):
    cubin = Path(__file__).parents[1] / "data/cubins/small.lines.cubin"
    code = f'gpu.launch("small", 500_000, grid=132, counters={{"cubin": "{cubin}"}})'
    recorded = run("--hotspots", *python(code)).profile.tables
    direct = kernelscope.hotspots(lambda: exec(code, {"gpu": gpu}), repeat=1).profile.tables
    targets = direct["instructions"]["target"]
    assert any(target >= row for row, target in enumerate(targets))
    for table in ("sources", "frames", "routines", "instructions"):
        for name, cells in direct[table].items():
            assert list(recorded[table][name]) == list(cells)


def test_times_go_on_when_sampling_fails(run):
    code = """
        gpu.fail("cuptiPCSamplingStart", 999)
        gpu.launch("a", 5), gpu.launch("b", 6)
        print(gpu.calls("cuptiPCSamplingDisable"))
    """
    result = run("--hotspots", *python(code))
    assert (result.code, result.output, result.rows(TIME)) == (2, "0\n", [5, 6])
    assert "no other process is profiling" in result.summary


def test_hotspots_give_frameworks_their_lines_even_in_another_environment(run, tmp_path):
    (tmp_path / "warp.py").write_text(
        "import sys\n"
        "class Module: load = get_kernel_hooks = mark_modified = print\n"
        "sys.modules['warp.context'] = sys.modules[__name__]\n"
    )
    child = 'import warp; print(hasattr(warp.Module.load, "__wrapped__"))'
    only_hook = f'PYTHONPATH="${{PYTHONPATH%%:*}}:{tmp_path}" exec "$@"'
    command = ("--", "sh", "-c", only_hook, "sh", sys.executable, "-c", child)
    assert run("--hotspots", *command).output == "True\n"
    assert run(*command).output == "False\n"


@pytest.mark.parametrize("more", ["", ",dram__bytes_read.sum"])
def test_a_run_reads_barriers_from_the_cubin(run, more):
    cubin = Path(__file__).parents[1] / "data/cubins/barriers.cubin"
    code = f'[gpu.launch(name, counters={{"cubin": {str(cubin)!r}}}) for name in ("three", "none")]'
    result = run("--metrics", f"launch__barrier_count{more}", *python(code))
    assert result.rows("Kernel", "launch__barrier_count") == [("three", 3), ("none", 0)]


def test_launch_metrics_keep_no_thread_waiting_for_anothers_launch(run):
    code = """
        import threading
        gpu.launch("first", grid=1)
        slow = threading.Thread(target=lambda: gpu.launch("slow", grid=2, call_ms=1500, stream=1))
        asked = gpu.calls("cuStreamIsCapturing")
        slow.start()
        while gpu.calls("cuStreamIsCapturing") == asked:
            pass
        gpu.launch("quick", grid=3, stream=2)
        slow.join()
        gpu.synchronize()
        print(*gpu.history())
    """
    result = run("--metrics", "launch__grid_size", *python(code))
    assert result.output.split() == ["first", "quick", "slow"]
    assert dict(result.rows("Kernel", "launch__grid_size")) == {"first": 1, "slow": 2, "quick": 3}
