"""Hotspots name the right function and line."""

import pytest

from gpu.hotspots.program import Program, shares
from kernelscope import hotspots

PARTS = ("light", "medium", "heavy")
SEVENTHS = [100 / 7, 200 / 7, 400 / 7]


def check(spots, names, truth, points=1):
    found = shares(spots, *names)
    print(f"\n{spots}")
    for name, share, true in zip(names, found, truth, strict=True):
        print(f"{name}: {share:.2f}%, true {true:.2f}% (target: within {points})")
    assert found == pytest.approx(truth, abs=points)


def test_one_two_four(known):
    truth = known.timed_shares("in_parts", 20000, 20000, 20000)
    assert truth == pytest.approx(SEVENTHS, abs=0.5)
    spots = hotspots(known.work("one_two_four", 20000))
    check(spots, PARTS, truth)
    functions = spots.functions().set_index("CallPath")
    assert {f"one_two_four;{part};chain" for part in PARTS} <= set(functions.index)
    assert functions.TotalNs["one_two_four"] == pytest.approx(
        known.time("one_two_four", 20000), rel=0.02
    )


@pytest.mark.parametrize(
    ("kernel", "steps"),
    [
        ("bodies", {"tight": 10000, "unrolled": 80000, "sines": 10000}),
        ("waits", {"from_global": 1000, "from_shared": 6000, "dividing": 1000}),
        ("flows", {"nested": 2000, "divergent": 1000, "calling": 5000}),
        ("two_callers", {"seldom": 2000, "often": 6000, "tight": 10000}),
    ],
)
def test_shares_agree_with_timing(phases, kernel, steps):
    # SMs differ in their distance from L2. The slowest sets a time, but samples are of them all.
    shape = {"blocks": 1} if kernel == "waits" else {}
    truth = phases.timed_shares(kernel, *steps.values(), **shape)
    spots = hotspots(phases.work(kernel, *steps.values(), **shape))
    check(spots, steps, truth)
    assert spots.kernels().Timing[0] == "unprofiled"


def test_a_5_us_kernel(known):
    spots = hotspots(known.work("one_two_four", 40))
    assert 3000 < spots.kernels().DurationNs[0] < 8000
    # Starting up and the first load are a real part of so short a kernel, and fall to `light`.
    light, medium, heavy = shares(spots, *PARTS)
    print(f"\n{spots}\nheavy / medium: {heavy / medium:.2f} (target: 2)")
    assert heavy / medium == pytest.approx(2, rel=0.05)
    assert medium / 2 < light < medium
    assert light + medium + heavy > 90
    assert spots.kernels().Samples[0] > 20000


def test_separately_compiled_functions_keep_their_time():
    spots = hotspots(Program("one_two_four.cu", ["-G"]).work("one_two_four", 2000))
    print(f"\n{spots}")
    # With -G, those are all of `heavy` and the other two's calls of `fmaf`.
    light, medium, outside = shares(spots, "light", "medium", "separately_compiled_functions")
    assert medium / light == pytest.approx(2, rel=0.05)
    assert outside > SEVENTHS[2]
    assert light + medium + outside == pytest.approx(100, abs=1)
    assert "without -G and -rdc" in str(spots)


def test_a_graph_replay(phases):
    steps = {"tight": 10000, "unrolled": 80000, "sines": 10000}
    replay = phases.graph_of(("bodies", *steps.values()), ("flows", 200, 100, 500))
    assert hotspots(replay).kernels().Kernel.tolist() == ["bodies", "flows"]
    check(hotspots(replay, "bodies"), steps, phases.timed_shares("bodies", *steps.values()))


def test_the_guilty_loads_are_named(phases):
    for _ in range(2):
        spots = hotspots(phases.work("loads", 300), counters=True)
        print(f"\n{spots}")
        lines = spots.lines()
        assert [text.split()[-1] for text in lines.Source[lines.BankConflicts > 0]] == [
            "conflicting"
        ]
        assert [text.split()[-1] for text in lines.Source[lines.UncoalescedSectors > 0]] == [
            "strided"
        ]
        assert lines.DivergencePct[lines.Function == "tight"].max() == pytest.approx(75)
        assert lines.BankConflicts.max() == 31 * 300 * 64 * 4
    instructions = spots.instructions()
    assert "LDS" in instructions.Sass[instructions.BankConflicts.idxmax()]


def test_waiting_at_a_barrier_is_flagged(phases):
    spots = hotspots(phases.work("one_warp_works", 200))
    print(f"\n{spots}")
    assert "waiting for each other" in str(spots)
    assert spots.lines().Source[0] == "__syncthreads();"


def test_without_line_information():
    spots = hotspots(Program("one_two_four.cu", []).work("one_two_four", 20000))
    check(spots, ["heavy"], SEVENTHS[2:])
    assert "-lineinfo" in str(spots)
