"""`kernelscope run`, on programs that use the doubles."""

import os
import pty
import shlex
import signal
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

import doubles
import kernelscope

TIME = "gpu__time_duration.sum"
PRELUDE = """
import contextlib, ctypes, os, signal, subprocess, sys, time
from doubles import Kernel, gpu
libc, ours = ctypes.CDLL(None), ctypes.CDLL(os.environ["KERNELSCOPE_LIBRARY"])

@contextlib.contextmanager
def nvtx(name):
    ours.ks_mark_begin(name.encode())
    yield
    ours.ks_mark_end()
"""


def python(code):
    return ["--", sys.executable, "-c", PRELUDE + textwrap.dedent(code)]


class Result(NamedTuple):
    code: int
    output: str
    summary: str
    path: Path

    @property
    def profile(self):
        return kernelscope.load(self.path)

    def rows(self, *columns):
        rows = self.profile.samples()[list(columns)].itertuples(index=False, name=None)
        return [row if len(row) > 1 else row[0] for row in rows]


class Runner:
    def __init__(self, folder):
        self.path, self.temporary = folder / "p.json", folder / "temporary"
        self.temporary.mkdir()

    def start(self, *words, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [sys.executable, "-m", "kernelscope", "run", "-o", self.path, *words],
            env=os.environ | doubles.ENVIRONMENT | {"TMPDIR": str(self.temporary)} | (env or {}),
            text=True,
            **pipes | options,
        )

    def finish(self, running, given=None):
        output, summary = running.communicate(given, timeout=60)
        assert "Traceback" not in summary or "KeyboardInterrupt" in summary
        return Result(running.returncode, output, summary, self.path)

    def __call__(self, *words, given=None, **options):
        return self.finish(self.start(*words, **options), given)


@pytest.fixture
def run(tmp_path):
    runner = Runner(tmp_path)
    yield runner
    assert not list(runner.temporary.iterdir())


def test_every_launch_has_its_range_and_time(run):
    result = run(
        *python("""
        gpu.launch("_Z5setupPf", 500, grid=4)
        for step in range(2):
            with nvtx("step"):
                with nvtx("empty"):
                    pass
                with nvtx("forward"):
                    gpu.launch("gemm", 9000 + step, stream=1)
                gpu.launch_graph(Kernel("relu", 100), Kernel("gemm", 200))
        gpu.launch("refused", block=2048)
        gpu.begin_capture(1)
        gpu.launch("captured", stream=1)
        assert gpu.end_capture(1) == 1
        print(*gpu.history(), gpu.calls("cuCtxSynchronize"), gpu.calls("cuInit"))
        """)
    )
    assert result.output == "_Z5setupPf gemm relu gemm gemm relu gemm 0 0\n"
    assert result.rows("Annotation", "Kernel", TIME) == [
        ("", "setup", 500),
        *[("step/forward", "gemm", 9000), ("step", "relu", 100), ("step", "gemm", 200)],
        *[("step/forward", "gemm", 9001), ("step", "relu", 100), ("step", "gemm", 200)],
    ]
    tables = result.profile.tables
    assert list(tables["regions"]["run"]) == [0, 0, 1, 1]
    assert (tables["regions"]["end_ns"] > tables["regions"]["start_ns"]).all()
    assert tables["kernels"]["grid_x"][0] == 4
    assert (tables.setting("timer"), tables.setting("cache_control")) == ("activity", "none")
    lines = [line.split() for line in result.summary.splitlines()]
    assert "7 launches of 3 kernels took 0.019 ms" in result.summary
    assert [line[::2] for line in lines if line[-1:] == ["gemm"]] == [["96.3", "4", "0.2", "gemm"]]
    assert ["94.2", "step/forward"] in [line[::6] for line in lines]
    assert "Warning" not in result.summary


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


def test_choosing_nothing_lists_what_ran(run):
    assert "It launched: add, gemm, relu." in run("-k", "conv", *python(CHOICES)).summary
    assert "cudaProfilerStart" in run("--profiler-range", *python("gpu.launch()")).summary


def test_eviction_precedes_chosen_launches_and_is_not_recorded(run):
    code = 'gpu.launch("a"); gpu.launch("b"); print(*gpu.history())'
    result = run("--cache-control", "all", "-k", "b", *python(code))
    assert result.output == "a kernelscope_evict b\n"
    assert result.rows("Kernel") == ["b"]
    assert result.profile.tables.setting("cache_control") == "all"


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


def test_the_users_sitecustomize_still_runs(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('own'); MARK = 5")
    code = "import sitecustomize; print(sitecustomize.MARK, any('startup' in p for p in sys.path))"
    path = f"{tmp_path}:{os.environ['PYTHONPATH']}"
    assert run(*python(code), env={"PYTHONPATH": path}).output == "own\nown\n5 False\n"


def test_cupti_is_the_one_in_the_programs_own_wheels(run, tmp_path):
    wheel = tmp_path / "site/nvidia/cu13/lib"
    wheel.mkdir(parents=True)
    for name in ("libcupti.so.13", "libdoubles.so"):
        (wheel / name).write_bytes((doubles.FOLDER / name).read_bytes())
    code = python("gpu.launch(); print(*{line.split()[-1] for line in open('/proc/self/maps')})")
    own = f'PYTHONPATH="{tmp_path}/site:$PYTHONPATH" KERNELSCOPE_CUPTI= exec "$@"'
    result = run("--", "sh", "-c", own, "sh", *code[1:])
    loaded = [path for path in result.output.split() if "libcupti" in path]
    assert loaded == [str(wheel / "libcupti.so.13")]
    assert result.rows("Kernel") == ["kernel"]


def test_children_forks_and_execs_make_one_profile_with_ranks(run):
    result = run(
        *python(f"""
        def command(code):
            return [sys.executable, "-c", "from doubles import gpu; " + code]

        for rank in (0, 1):
            code = f"gpu.launch('ranked', {{1000 + 500 * rank}})"
            subprocess.run(command(code), env=os.environ | {{"RANK": str(rank)}})
        with nvtx("inherited"):
            if os.fork() == 0:
                gpu.launch("forked")
                os._exit(0)
        os.wait()
        gpu.launch("parent")
        if os.fork() == 0:
            sys.exit(gpu.launch("too late for CUDA"))
        os.wait()
        os.execvp({sys.executable!r}, command("gpu.launch('replaced')"))
        """)
    )
    assert result.rows("Kernel") == ["ranked", "ranked", "forked", "parent", "replaced"]
    assert result.rows("Rank", TIME)[:2] == [(0, 1000), (1, 1500)]
    assert result.rows("Annotation")[2] == "inherited"
    assert "in 5 processes (2 ranks)" in result.summary
    assert "Slowest rank" in result.summary
    assert "Warning" not in result.summary


def test_threads_and_gpus_lose_nothing(run):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        def work(device):
            gpu.use_device(device)
            for _ in range(3000):
                with nvtx(f"on {device}"):
                    gpu.launch("kernel", 10 + device)
            gpu.destroy_context()
        gpu.synchronize()
        list(ThreadPoolExecutor(3).map(work, range(3)))
    """
    result = run(*python(code), env={"FAKE_SETTINGS": "devices=3"})
    counts = result.profile.samples().value_counts(["Annotation", "Device", TIME]).to_dict()
    assert counts == {(f"on {device}", device, 10 + device): 3000 for device in range(3)}


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("sys.exit(7)", 7),
        ("libc.exit(7)", 7),
        ("os._exit(7)", 7),
        ("gpu.synchronize(); libc._exit(7)", 7),
        ("libc.abort()", -signal.SIGABRT),
        ("ctypes.string_at(8)", -signal.SIGSEGV),
        ("signal.raise_signal(signal.SIGINT)", -signal.SIGINT),
        ("signal.raise_signal(signal.SIGUSR1)", -signal.SIGUSR1),
        ("gpu.synchronize(); signal.raise_signal(signal.SIGKILL)", -signal.SIGKILL),
    ],
)
def test_any_ending_keeps_the_launches_and_the_code(run, ending, code):
    result = run(*python(f'gpu.launch("a", 5); gpu.launch("b", 30_000_000); {ending}'))
    assert result.code == code
    assert result.rows("Kernel", TIME) == [("a", 5), ("b", 30_000_000)]
    assert "Warning" not in result.summary


def test_a_launch_that_lost_its_time_is_a_row_without_one(run):
    code = """
        gpu.launch("done", 5)
        gpu.synchronize()
        with nvtx("last"):
            gpu.launch("running", 10**11)
        signal.raise_signal(signal.SIGKILL)
    """
    result = run(*python(code))
    assert result.rows("Annotation", "Kernel") == [("", "done"), ("last", "running")]
    assert list(result.profile.samples()[TIME].isna()) == [False, True]
    assert "no time for 1 of its launches. It was killed" in result.summary


def test_dropped_records_and_endless_kernels_are_reported(run):
    code = 'gpu.set(dropped_records=1); gpu.launch("a"); gpu.launch("b", 5); gpu.launch("c", 1e11)'
    result = run(*python(code))
    assert list(result.profile.samples()[TIME].isna()) == [True, False, True]
    assert "CUPTI dropped 1 records" in result.summary
    assert "no time for 2 of its launches" in result.summary


@pytest.mark.parametrize("options", ["", "--hotspots", "--metrics=dram__bytes_read.sum"])
def test_a_signal_is_passed_on_even_in_mid_launch(run, options):
    code = """
        gpu.launch("first", 5000)
        print(flush=True)
        while True:
            gpu.launch("loop", 2_000_000)
            gpu.synchronize()
    """
    running = run.start(*options.split(), *python(code))
    running.stdout.readline()
    running.terminate()
    result = run.finish(running)
    assert result.code == -signal.SIGTERM
    assert result.profile.samples()[TIME].notna().all()
    assert result.rows("Kernel")[0] == "first"
    assert "Warning" not in result.summary


def test_ctrl_c_reaches_the_program_once(run):
    code = """
        heard = []
        signal.signal(signal.SIGINT, lambda *_: heard.append(1))
        print(flush=True)
        while not heard:
            time.sleep(0.01)
        time.sleep(0.3)
        gpu.launch("afterwards")
        print(len(heard))
    """
    keyboard, terminal = pty.openpty()
    name = os.ttyname(terminal)
    running = run.start(
        *python(code), start_new_session=True, preexec_fn=lambda: os.open(name, os.O_RDWR)
    )
    running.stdout.readline()
    os.write(keyboard, b"\x03")
    result = run.finish(running)
    os.close(keyboard)
    os.close(terminal)
    assert (result.code, result.output, result.rows("Kernel")) == (0, "1\n", ["afterwards"])


def test_a_program_without_kernels_keeps_its_streams_and_is_told(run):
    script = 'cat; echo "$@" >&2; yes | head -1; exit 3'
    command = ("--", "sh", "-c", script, "sh", "-o", "--", "a b")
    result = run(*command, given="input\n", env=doubles.WITHOUT_DRIVER)
    assert (result.code, result.output) == (3, "input\ny\n")
    assert result.summary.startswith("-o -- a b\n\nkernelscope: The program launched no kernel.")
    assert result.profile.samples().empty


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("", 2, "Give either a command"),
        ("-o /missing/p.json -- echo ran", 2, "Can't write '/missing/p.json'"),
        ("-o . -- echo ran", 2, "Is a directory"),
        ("-o - -- echo ran", 2, "Standard output is the program's"),
        ("-k ( -- echo ran", 2, "not a regular expression"),
        ("--count 0 -- echo ran", 2, "from 1 up"),
        ("--metrics , -- echo ran", 2, "needs a name"),
        ("--metrics dram__bytes_raed.sum -- echo ran", 2, "dram__bytes_read"),
        ("--metrics dram__bytes_read.sum --hotspots -- echo ran", 2, "a run for each"),
        ("--recover /missing", 2, "not the folder of a run"),
        ("-- no-such-program", 127, "Can't run 'no-such-program'"),
        ("-- /dev/null", 126, "Permission denied"),
    ],
)
def test_mistakes_are_found_before_the_program_runs(run, words, code, message):
    run.path.write_text("old")
    result = run(*words.split())
    assert (result.code, result.output, run.path.read_text()) == (code, "", "old")
    assert message in result.summary


def test_a_run_without_an_output_says_that_nothing_was_saved():
    command = [sys.executable, "-m", "kernelscope", "run", *python("gpu.launch()")]
    ended = subprocess.run(command, env=os.environ | doubles.ENVIRONMENT, capture_output=True)
    assert b"Nothing was saved" in ended.stderr


def test_the_output_may_not_replace_the_program(run, tmp_path):
    script = tmp_path / "train.py"
    script.write_text("pass")
    assert "is an input too" in run("-o", script, "--", sys.executable, script).summary


def test_a_failed_save_keeps_the_recording(run, tmp_path):
    (tmp_path / "gone").mkdir()
    code = python(f"gpu.launch('kept'); os.rmdir('{tmp_path}/gone')")
    failed = run("-o", tmp_path / "gone/p.json", *code)
    folder = shlex.split(failed.summary.split("`")[1])[3]
    assert failed.code == 2
    assert run("--recover", folder).rows("Kernel") == ["kept"]
    subprocess.run(["rm", "-r", folder], check=True)


def test_other_profilers_get_a_clear_answer(run):
    code = """
        import kernelscope
        try:
            kernelscope.bench(gpu.launch)
        except kernelscope.exceptions.BusyError as error:
            print(error)
        gpu.launch("afterwards")
    """
    result = run(*python(code))
    assert "under `kernelscope run`" in result.output
    assert result.rows("Kernel")[-1] == "afterwards"
    assert "already under" in run("--", sys.executable, "-m", "kernelscope", "run", "true").summary
    assert "another tool" in run("true", env={"CUDA_INJECTION64_PATH": "/tool.so"}).summary
    second = run(*python("gpu.set(rival=1); print(gpu.launch())"))
    assert (second.code, second.output) == (2, "0\n")
    assert "Another profiler" in second.summary


def test_a_throttled_run_gets_advice_that_it_can_follow(run):
    result = run(*python("gpu.launch()"), env={"FAKE_SETTINGS": "clock_events=4"})
    assert "lowered its clock" in result.summary
    assert "nvidia-smi" in result.summary


def test_launches_after_a_failed_exec_are_said_to_be_unsampled(run):
    code = """
        gpu.launch("before", 50_000)
        with contextlib.suppress(OSError):
            os.execv("/missing", ["missing"])
        gpu.launch("after", 60_000)
    """
    result = run("--hotspots", *python(code))
    assert result.rows("Kernel", TIME) == [("before", 50_000), ("after", 60_000)]
    assert list(result.profile.tables["sampled_kernels"]["name"]) == ["before"]
    assert "Those were not sampled" in result.summary


def test_names_stay_text(run):
    result = run(*python('with nvtx("\\x1b[2J%s\\n"): gpu.launch("k\\x1b]0;\\x07")'))
    assert result.rows("Annotation") == ["\x1b[2J%s\n"]
    assert "\x1b" not in result.summary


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
