"""What `kernelscope run` keeps when a program crashes, is signalled or loses records."""

import os
import pty
import signal

import pytest

from runs import TIME, python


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
