"""Which launches wait to share their passes, in sweeps and under `kernelscope run`."""

from pathlib import Path

import pytest

import kernelscope
from runs import python
from sweeping import kernel

CUBIN = Path(__file__).parents[1] / "data/cubins/children.cubin"
TWO_PASSES = ["dram__bytes_read.sum", "smsp__sass_inst_executed_op_global_ld.sum"]
FOUND = dict.fromkeys(TWO_PASSES, "memory")


@pytest.mark.parametrize(("name", "replays"), [("childless", 1), ("parent", 5), ("absent", 5)])
def test_launches_wait_if_their_first_shows_plain_code(gpu, name, replays):
    @kernel(configs=["first", *[name] * 5], metrics=TWO_PASSES)
    def body(own):
        with kernelscope.annotate("a"):
            gpu.launch(own, adds=1, counters=FOUND | {"cubin": CUBIN})

    assert body().samples()[TWO_PASSES].to_numpy().tolist() == [[run] * 2 for run in range(6)]
    assert gpu.get("memory") == 6
    assert gpu.calls("cuptiCheckpointSave") == 2 + replays, "with the first's, and the trial's"


def test_a_warm_up_shows_the_code_and_each_pass_begins_with_an_eviction(gpu):
    @kernel(warmup=1, runs=2, metrics=TWO_PASSES)
    def body():
        with kernelscope.annotate("a"):
            gpu.launch("childless", adds=1, counters=FOUND | {"cubin": CUBIN})

    assert body().samples()[TWO_PASSES[0]].tolist() == [1, 2]
    evict, history = "kernelscope_evict", gpu.history()
    assert history[history.index("save") + 1 : -1] == [evict, *[evict, "childless"] * 2] * 2


def test_a_run_never_rewinds_memory_behind_the_programs_back(run):
    program = f"""
    for _ in range(3):
        gpu.launch("nvjet_add", adds=1, counters={FOUND})
    replays = gpu.calls("cuptiCheckpointSave")
    time.sleep(0.7)
    print(gpu.calls("cuptiCheckpointSave") - replays)
    gpu.launch("unchosen")
    print(gpu.calls("cuptiCheckpointSave") - replays)
    gpu.launch("nvjet_add", adds=1, counters={FOUND})
    """
    result = run("-k", "nvjet", "--metrics", ",".join(TWO_PASSES), *python(program))
    assert result.output.split() == ["0", "1"]
    assert result.rows(*TWO_PASSES) == [(found, found) for found in range(4)]


def test_the_last_batch_is_replayed_before_a_later_librarys_exit_handler(run):
    """`_exit` stands for the PTX compiler's handler, after which a replay would wait for ever."""
    program = f"""
    import ctypes
    gpu.launch("unchosen")
    gpu.launch("nvjet_add", adds=1, counters={FOUND})
    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc._exit, None, None)
    time.sleep(0.01)
    gpu.launch("nvjet_add", adds=1, counters={FOUND})
    libc.exit(0)  # as a C program does, for Python's own ending would replay it
    """
    result = run("-k", "nvjet", "--metrics", ",".join(TWO_PASSES), *python(program))
    assert result.rows(*TWO_PASSES) == [(0, 0), (1, 1)]
