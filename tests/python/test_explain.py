"""How `explain` measures, on the doubles: from Python, and as a command."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kernelscope
from doubles import Kernel
from explaining import LOADS
from kernelscope import exceptions
from kernelscope.cli import main
from runs import python

CUBINS = Path(__file__).parents[1] / "data/cubins"
IDLE = dict.fromkeys(LOADS.values(), 10)
NOT_PERMITTED = 35


def launcher(gpu, name="small", ns=500_000, cubin="small.lines", grid=33):
    behaviour = IDLE | {"cubin": CUBINS / f"{cubin}.cubin"}
    return lambda: gpu.launch(name, ns, grid=grid, block=256, registers=32, counters=behaviour)


def test_one_call_gathers_times_counters_samples_and_counts(gpu, tmp_path):
    explained = kernelscope.explain(launcher(gpu), setup=launcher(gpu, "reset"))
    assert str(explained).startswith("small  small.cu:11  500 us, limited by the size of its")
    assert list(explained.profile.samples()[LOADS["dram"]]) == [10]
    spots = explained.profile.hotspots()
    assert list(spots.kernels().Timing) == ["unprofiled"] and "BankConflicts" in spots.lines()
    assert explained.findings().query("Rule == 'uncoalesced'").Speedup.item() > 1.5
    assert gpu.history().count("reset") == gpu.history().count("small") >= 20
    explained.save(tmp_path / "p.json")
    assert str(kernelscope.load(tmp_path / "p.json").explain()) == str(explained)
    assert str(pickle.loads(pickle.dumps(explained))) == str(explained)


def test_it_takes_the_kernels_with_most_of_the_time_and_names_the_rest(gpu):
    def work():
        for name, ns in {
            "minor": 30_000,
            "major": 600_000,
            "next": 350_000,
            "last": 20_000,
        }.items():
            gpu.launch(name, ns, grid=132, counters=IDLE)

    explained = kernelscope.explain(work)
    assert list(explained.profile.samples().Kernel) == ["major", "next"]
    assert list(explained.profile.hotspots().kernels().Kernel) == ["major", "next"]
    assert "5.0% of the time were not looked at closely: minor, last." in str(explained)
    assert list(kernelscope.explain(work, "last").profile.samples().Kernel) == ["last"]
    assert "largest-kernel" not in set(explained.profile.findings().Rule), "it lacks some kernels"
    with pytest.raises(ValueError, match=r"No kernel matches 'absent'.*major, next, minor, last"):
        kernelscope.explain(work, "absent")


def test_without_permission_it_reads_the_code_and_the_launch(gpu, tmp_path):
    for function in ("cuptiProfilerInitialize", "cuptiPCSamplingEnable"):
        gpu.fail(function, NOT_PERMITTED)
    explained = kernelscope.explain(launcher(gpu, "flawed", cubin="flawed", grid=150 * 8))
    found = explained.findings().set_index("Rule")
    source = (CUBINS / "flawed.cu").read_text().splitlines()
    assert "local" in source[found.Line["local-memory"] - 1]
    assert "0.5" in source[found.Line["fp64"] - 1]
    assert "tail" in found.index and found.Speedup.isna().all()
    assert str(explained).count("SYS_ADMIN") == 1 and "No samples were taken" in str(explained)
    assert "finalize" not in gpu.history()
    explained.report(tmp_path / "page.html")


def test_a_profile_of_times_says_how_to_get_the_rest():
    text = str(kernelscope.load(CUBINS.parent / "tutorial/before.json").explain())
    assert "No flaw shows in what was measured" in text and "explain -- COMMAND" in text


def test_without_samples_the_rare_path_of_sinf_is_no_flaw(gpu):
    gpu.fail("cuptiProfilerInitialize", NOT_PERMITTED)
    found = kernelscope.explain(launcher(gpu, "wave", cubin="flawed", grid=132 * 800)).findings()
    assert "unseen" in set(found.Rule) and not {"fp64", "local-memory"} & set(found.Rule)


def test_a_graph_gets_samples_and_the_reason_for_no_counters(gpu):
    explained = kernelscope.explain(lambda: gpu.launch_graph(Kernel("node", 500_000, grid=33)))
    assert explained.profile.hotspots().kernels().Samples.item() > 0
    assert explained.findings().Rule[0] == "small-grid"
    assert "No counters were read. Counters can't be read for each kernel" in str(explained)
    assert "not in a graph" in str(explained) and "replay_mode" not in str(explained)


def test_bad_calls_are_refused_and_the_works_error_is_its_own(gpu):
    with pytest.raises(exceptions.NoWorkError, match="nothing to explain"):
        kernelscope.explain(lambda: None)
    with pytest.raises(TypeError, match="lambda"):
        kernelscope.explain(3)
    with pytest.raises(ValueError, match="not a regular expression"):
        kernelscope.explain(lambda: pytest.fail("It must not be called."), "(")
    for calls in (1, 15, 22):
        countdown = iter(range(calls))
        with pytest.raises(StopIteration):
            kernelscope.explain(lambda left=countdown: (next(left), launcher(gpu)()))


def explain_program(code, *options):
    command = [sys.executable, "-m", "kernelscope", "explain", *options, *python(code)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.usefixtures("gpu")
def test_a_command_runs_three_times_and_is_explained(tmp_path, capsys):
    code = f"""
        print("ran")
        gpu.launch("_Z4tinyv", 5000, grid=132)
        for _ in range(10):
            gpu.launch("odd.$name", 500_000, grid=33, counters={IDLE})
    """
    ended = explain_program(code, "-o", tmp_path / "p.json")
    assert (ended.returncode, ended.stdout) == (0, "ran\n" * 3)
    assert "500 us each, 10 launches" in ended.stderr and "With 33 blocks" in ended.stderr
    assert list(kernelscope.load(tmp_path / "p.json").samples().Kernel) == ["odd.$name"] * 3
    assert main(["explain", str(tmp_path / "p.json")]) == 0
    notice, explanation = ended.stderr.split("\n", 1)
    assert "three times" in notice and capsys.readouterr().out.strip() == explanation.strip()


@pytest.mark.usefixtures("gpu")
def test_a_command_says_who_launched_its_kernels_and_shows_only_those_with_counters():
    code = f"""
        for name, ns in ("first", 800_000), ("second", 2000), ("third", 1000):
            gpu.launch(name, ns, grid=33, counters={IDLE})
    """
    text = explain_program(code, "--slowest", "1").stderr
    assert re.findall(r"^(\w+)  .* us", text, re.M) == ["first"] and "findings(): 2 more" in text
    assert re.search(r"^It is launched at \S+:\d+\.$", text, re.M) and "kept apart" not in text


@pytest.mark.usefixtures("gpu")
def test_a_second_run_that_fails_gives_its_exit_code(tmp_path):
    ended = explain_program(f"""
        has_run = os.path.exists({str(tmp_path / "made")!r})
        os.makedirs({str(tmp_path / "made")!r}, exist_ok=True)
        sys.exit(3) if has_run else gpu.launch("a", 500_000)
    """)
    assert ended.returncode == 3 and "and ended with 3" in ended.stderr


def test_a_command_gets_the_instruction_counts_that_a_function_gets(gpu, tmp_path):
    behaviour = {"cubin": str(CUBINS / "blame.cubin")}
    launch = f"gpu.launch('across_a_branch', 500_000, grid=132, counters={behaviour})"
    ended = explain_program(f"for _ in range(5): {launch}", "-o", tmp_path / "p.json")
    assert "not counted" not in ended.stderr and "No instructions" not in ended.stderr
    counts = [
        profile.hotspots().instructions().InstructionsExecuted.tolist()
        for profile in (
            kernelscope.load(tmp_path / "p.json"),
            kernelscope.explain(lambda: eval(launch, {"gpu": gpu})).profile,
        )
    ]
    assert counts[0] == counts[1] and sum(counts[0]) > 0


@pytest.mark.usefixtures("gpu")
def test_a_command_counts_each_instance_of_a_template_in_its_main_shape(tmp_path):
    code = f"""
        print(signal.pthread_sigmask(signal.SIG_BLOCK, ()))
        for name, ns in ("_Z4eachIfEvv", 300_000), ("_Z4eachIdEvv", 500_000):
            for grid in [2] * 4 + [13_200] * 10:
                gpu.launch(name, ns if grid > 2 else 20_000, grid=grid, counters={IDLE})
    """
    ended = explain_program(code, "-o", tmp_path / "p.json")
    assert ended.stdout == "set()\n" * 3
    assert re.findall(r"\d+ us with \d+ blocks", ended.stderr) == [
        "500 us with 13200 blocks",
        "300 us with 13200 blocks",
    ]
    assert len(kernelscope.load(tmp_path / "p.json").samples()) == 6
    assert "idle" not in ended.stderr


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    ("code", "exit_code", "runs", "words"),
    [
        ("gpu.launch('a', 500_000); sys.exit(3)", 3, 1, "ended with 3, so it was not run again"),
        ("gpu.launch_graph(Kernel('a', 500_000))", 0, 2, "CUDA graphs are left out"),
        ("gpu.fail('cuptiPCSamplingEnable', 35); gpu.launch('a')", 0, 1, "SYS_ADMIN"),
        ("pass", 2, 1, "no kernel was recorded"),
        ("sys.exit(3)", 3, 1, "Mend its failure first"),
    ],
)
def test_a_command_that_gives_less_says_why(code, exit_code, runs, words):
    ended = explain_program(f"print('ran'); {code}")
    assert (ended.returncode, ended.stdout) == (exit_code, "ran\n" * runs)
    assert words in ended.stderr


def test_a_missing_program_is_named():
    """In a process of its own, as starting a command leaves signals blocked."""
    command = [sys.executable, "-m", "kernelscope", "explain", "--", "no-such-program"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 127 and "Can't run 'no-such-program'" in ended.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "a command after --"),
        (["python", "train.py"], "a command after --"),
        (["-k", "a", "p.json"], "are for a command"),
        (["absent.json"], "absent.json"),
    ],
)
@pytest.mark.usefixtures("gpu")
def test_a_wrong_command_line_is_explained(words, cause, capsys):
    assert main(["explain", *words]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.usefixtures("gpu")
def test_a_command_is_explained_for_the_slowest_kernels_of_a_range(tmp_path):
    code = """
        gpu.launch("outside", 900_000)
        gpu.launch("second", 1000, grid=9)
        with nvtx("step"):
            for name, ns in (("first", 800_000), ("second", 2000), ("third", 1000)):
                gpu.launch(name, ns, grid=9)
    """
    ended = explain_program(code, "--range", "step", "--slowest", "2", "-o", tmp_path / "p.json")
    assert ended.returncode == 0, ended.stderr
    counted = kernelscope.load(tmp_path / "p.json").samples()[["Kernel", "gpu__time_duration.sum"]]
    assert counted.values.tolist() == [["first", 800_000], ["second", 2000]]
