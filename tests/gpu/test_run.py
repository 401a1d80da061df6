"""`kernelscope run` on real programs."""

import collections
import importlib.util
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import kernelscope

PROGRAMS = Path(__file__).with_name("run")
TIME = "gpu__time_duration.sum"


def needs(package):
    return pytest.mark.skipif(not importlib.util.find_spec(package), reason=f"needs {package}")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    path = tmp_path_factory.mktemp("run") / "program"
    compile_it = ["nvcc", "-arch=native", "-lineinfo", PROGRAMS / "program.cu", "-o", path]
    subprocess.run(compile_it, check=True)
    return path


@pytest.fixture
def start(tmp_path):
    def start(*words):
        command = [sys.executable, "-m", "kernelscope", "run", "-o", tmp_path / "p.json", *words]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    return start


@pytest.fixture
def record(start, tmp_path):
    """Gives the profile and the program's output."""

    def record(*words, code=0):
        running = start(*words)
        output, _ = running.communicate(timeout=120)
        assert running.returncode == code
        return kernelscope.load(tmp_path / "p.json"), output

    return record


def counts(profile, *columns):
    return profile.samples().groupby(list(columns)).size().to_dict()


def assert_all_timed(profile):
    assert (profile.samples()[TIME] > 0).all()
    assert not {"lost", "failure"} & set(profile.tables["warnings"]["kind"])


def test_a_binary_has_every_launch_in_its_range(record, program):
    profile, output = record("--", program, "graph")
    assert output == "10\n"
    assert counts(profile, "Annotation", "Kernel") == {
        ("outer/inner", "spin"): 10,
        ("outer", "add_one"): 10,
        ("first", "node"): 2,
        ("second", "node"): 4,
    }
    assert_all_timed(profile)
    assert 100_000 <= profile.samples().query("Kernel == 'spin'")[TIME].median() < 103_000


@pytest.mark.parametrize(("task", "code"), [("abort", -signal.SIGABRT), ("_exit", 3), ("reset", 0)])
def test_a_sudden_end_loses_nothing(record, program, task, code):
    profile, _ = record("--", program, task, code=code)
    assert counts(profile, "Kernel") == {"add_one": 10, "spin": 10}
    assert_all_timed(profile)


def test_an_interrupted_loop_keeps_its_launches(start, program, tmp_path):
    running = start("--", program, "many", "3000000")
    running.stdout.readline()
    time.sleep(0.3)
    running.send_signal(signal.SIGINT)
    assert running.wait(60) == -signal.SIGINT
    profile = kernelscope.load(tmp_path / "p.json")
    assert len(profile.samples()) > 1000
    assert_all_timed(profile)


def test_the_profiler_range_and_the_counts_choose(record, program):
    options = ("--profiler-range", "--skip", "1", "--count", "2", "--cache-control", "all")
    profile, _ = record(*options, "--", program)
    assert counts(profile, "Kernel") == {"add_one": 2, "spin": 2}
    assert list(profile.samples().query("Kernel == 'spin'")["Run"]) == [0, 1]
    assert_all_timed(profile)


def test_a_graph_with_copies_takes_no_more_memory_as_it_is_replayed(record, program):
    profile, output = record("-k", "node", "--skip", "479000", "--", program, "copies")
    assert int(output.split()[1]) <= 2
    assert counts(profile, "Kernel") == {"node": 1000}
    assert_all_timed(profile)


def test_the_first_eviction_does_not_wait_for_a_kernel_that_waits_for_the_host(record, program):
    options = ("-k", "await", "--skip", "1", "--cache-control", "all")
    profile, output = record(*options, "--", program, "wait")
    assert output == "10\nreleased\n"
    assert counts(profile, "Kernel") == {"await_host": 1}


def test_the_first_eviction_does_not_wait_for_a_host_function(record, program):
    _, output = record("--cache-control", "all", "--", program, "host")
    assert output == "released\n10\n"


@pytest.mark.parametrize("task", ["streams", "graph"])
def test_only_an_eviction_beside_a_kernel_is_warned_of(record, program, task):
    profile, _ = record("--cache-control", "all", "--", program, task)
    assert ("streams" in profile.tables["warnings"]["kind"]) == (task == "streams")


@pytest.mark.parametrize("more", ["launch__grid_size", "smsp__sass_inst_executed_op_global_ld.sum"])
def test_counters_are_those_of_one_cold_launch(record, program, more):
    options = ("--metrics", f"dram__bytes_read.sum,{more}", "--cache-control", "all")
    profile, output = record(*options, "-k", "add", "--count", "3", "--", program, "graph")
    samples = profile.samples()
    assert output == "10\n"
    assert counts(profile, "Annotation", "Kernel") == {("outer", "add_one"): 3}
    assert list(samples["dram__bytes_read.sum"]) == pytest.approx([4 << 20] * 3, rel=0.02)
    assert set(samples[more]) == {4096 if more.startswith("launch") else 4096 * 8}


@pytest.mark.parametrize("skip", ["0", "1"])
def test_a_batch_that_still_waits_is_replayed_as_the_program_ends(record, program, skip):
    options = ("--metrics", "speed_of_light", "--cache-control", "all", "--skip", skip)
    profile, _ = record(*options, "-k", "work", "--count", "3", "--", program, "work")
    assert (profile.samples()[TIME] > 0).tolist() == [True] * 3


def test_hotspots_of_a_binary(record, program):
    from kernelscope._native.hotspots import folded

    profile, _ = record("--hotspots", "-k", "work", "--", program, "work")
    stacks = dict(line.rsplit(" ", 1) for line in folded(profile.tables).splitlines())
    assert float(stacks["work;churn"]) > 0.95 * sum(map(float, stacks.values()))
    assert counts(profile, "Kernel") == {"work": 5}
    assert_all_timed(profile)


def test_counters_and_hotspots_in_one_run(start, program, tmp_path):
    blocks = "sm__ctas_launched.sum"
    running = start("--hotspots", "--metrics", blocks, "-k", "work", "--", program, "work")
    running.communicate(timeout=120)
    profile = kernelscope.load(tmp_path / "p.json")
    if profile.tables["devices"]["cupti_version"][0] >= 130200:
        assert running.returncode == 2 and list(profile.samples()[blocks]) == [132] * 5
        return
    assert running.returncode == 0 and list(profile.samples()[blocks]) == [132] * 3
    assert profile.hotspots().functions().query("CallPath == 'work;churn'").TotalPct.sum() > 95


@needs("torch")
def test_training_has_the_counts_of_torch_profiler(record):
    command = [sys.executable, PROGRAMS / "training.py"]
    with subprocess.Popen([*command, "profile"], stdout=subprocess.PIPE) as peer:
        profile, _ = record("--", *command)
        expected = json.load(peer.stdout)
    names = profile.tables["kernels"]["full_name"][profile.tables["activities"]["kernel"]]
    print(f"{len(names)} launches; torch.profiler has {sum(expected.values())}")
    assert sorted(collections.Counter(names).values()) == sorted(expected.values())
    assert_all_timed(profile)
    samples = profile.samples()
    in_steps = samples[samples["Annotation"].str.startswith("step").argmax() :]
    assert in_steps["Annotation"].str.startswith("step").all()
    assert (samples["Annotation"] == "step/backward").sum() > 5 * 20


@needs("torch")
def test_torchrun_gives_one_profile_with_ranks(record):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    profile, _ = record("--", *launcher, "--master-addr=127.0.0.1", PROGRAMS / "training.py")
    steps = profile.samples().query("Annotation == 'step'").groupby("Rank")["Run"].nunique()
    assert steps.to_dict() == {0: 20, 1: 30}
    assert_all_timed(profile)


@needs("jax")
def test_a_jax_script(record, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    script = """
import jax, jax.numpy as jnp
step = jax.jit(lambda x: jnp.sin(x))
x = jnp.ones(1 << 20)
for _ in range(37):
    x = step(x)
x.block_until_ready()
print(len({line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line}))
"""
    profile, copies_of_cupti = record("--", sys.executable, "-c", script)
    assert [n for name, n in counts(profile, "Kernel").items() if "sin" in name] == [37]
    assert copies_of_cupti == "1\n"
    assert_all_timed(profile)


@needs("warp")
def test_hotspots_name_the_functions_of_warps_sph_example(record):
    from kernelscope._native.hotspots import folded

    example = ("-m", "warp.examples.core.example_sph", "--stage-path", "None", "--num-frames", "1")
    profile, _ = record("--hotspots", "--count", "8", "--", sys.executable, *example)
    stacks = folded(profile.tables)
    for stack in (
        "compute_density;density_kernel",
        "get_acceleration;diff_pressure_kernel",
        "get_acceleration;diff_viscous_kernel",
    ):
        assert stack in stacks


def comments_at(program, lines):
    source = program.read_text().splitlines()
    return [source[line - 1].partition("# ")[2] for line in lines]


@needs("jax")
def test_jax_has_its_operations_scopes_and_line(record, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_enable_command_buffer= --xla_gpu_autotune_level=0")
    program = PROGRAMS / "jax_steps.py"
    samples = record("--stacks", "--", sys.executable, program)[0].samples()
    products = samples.query("Operator == 'dot_general' and Phase == 'forward'")
    assert products.Module.tolist() == [f"jit(loss)/jvp(layer{at})" for at in range(3)] * 8
    assert set(comments_at(program, samples.query("Phase == 'backward'").Line)) == {"step"}
    assert set(samples.Annotation) == {""}


@needs("warp")
def test_warp_has_its_lines_in_a_graph_too(record):
    program = PROGRAMS / "warp_steps.py"
    profile, _ = record("--stacks", "--", sys.executable, program)
    assert comments_at(program, profile.samples().Line) == ["direct", *["captured"] * 5]
    found = profile.findings().set_index("Rule")
    assert comments_at(program, [found.Line["pageable-copy"]]) == ["read"]


@needs("torch")
def test_launches_are_chosen_by_range_module_and_grid(record):
    place = "--range", "forward", "--module", r"Sequential\.1", "--grid", "16"
    samples = record(*place, "--", sys.executable, PROGRAMS / "training.py")[0].samples()
    assert samples.Operator.tolist() == ["aten::gelu"] * 20
