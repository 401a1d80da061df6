"""What `explain` makes of a profile. Only the recorded ones say anything of a real GPU."""

import math
import random
from pathlib import Path

import pytest

import kernelscope
from explaining import LOADS, SMS, op, profile

DATA = Path(__file__).parents[1] / "data"
OTHER_WORK = op("FADD", 2, not_selected=100)


def flaws(made):
    found = made.explain().findings()
    return found[found.Rule != "unseen"]


def first(made):
    return next(flaws(made).itertuples())


def conflicted(**options):
    return profile(OTHER_WORK, op("LDS", 7, passes=(32, 1), mio_throttle=900), **options)


PLANTED = {
    "uncoalesced": (
        [op("LDG", 7, width=4, sectors=(32, 4), long_scoreboard=900)],
        {"l1": 60, "l2": 80, "dram": 80, "l2_sectors": 32_000, "dram_bytes": 32 * 32_000},
    ),
    "bank-conflicts": ([op("LDS", 7, passes=(32, 1), mio_throttle=900)], {"l1": 95}),
    "local-memory": (
        [op("LDL", 7, long_scoreboard=900)],
        {"l1": 80, "local_sectors": 900, "spilled_sectors": 0, "loaded_sectors": 100},
    ),
    "atomics": ([op("RED", 7, lg_throttle=900)], {"atomics": 90}),
    "divergence": ([op("FADD", 7, runs=9000, lanes=4, not_selected=900)], {"issue": 90}),
    "fp64": ([op("DFMA", 7, runs=9000, math_pipe_throttle=900)], {"fp64": 95}),
    "slow-math": (
        [op("MUFU", 7), op("FCHK", 7), op("FADD", 7, runs=10_000, not_selected=900)],
        {"issue": 90},
    ),
    "no-tensor-cores": (
        [
            op("LDS", 6, passes=(1, 1)),
            *[op("FFMA", 7, runs=250, registers=(8, 0, 1, 8), not_selected=30)] * 32,
        ],
        {"fp32": 70, "issue": 80, "l1": 30, "tensor": 0, "dram_bytes": 1000},
    ),
    "narrow-loads": ([op("LDG", 7, width=1, sectors=(1, 1), long_scoreboard=900)], {"dram": 20}),
    "memory-latency": ([op("LDG", 7, sectors=(16, 16), long_scoreboard=900)], {}),
    "barrier-imbalance": ([op("BAR", 7, barrier=900)], {}),
    "small-grid": ([], {"blocks": 33}),
    "tail": ([], {"blocks": 150, "waves": 150 / SMS}),
    "sm-imbalance": ([], {"mean_cycles": 1000, "most_cycles": 3000}),
    "occupancy": (
        [],
        {"occupancy": 25, "waves": 50, "by_registers": 2, "by_warps": 8, "tensor": 0},
    ),
}


@pytest.mark.parametrize("rule", PLANTED)
def test_a_flaw_comes_first_on_its_line_with_a_gain(rule):
    code, counters = PLANTED[rule]
    found = first(profile(OTHER_WORK, *code, **counters))
    line = 7 if code else 2 if rule == "sm-imbalance" else 1
    assert (found.Rule, found.File, found.Line) == (rule, "k.cu", line)
    assert 1.3 < found.SpeedupLow <= found.Speedup <= found.SpeedupHigh
    assert found.Evidence and found.Advice and found.NextLimit


@pytest.mark.parametrize("rule", PLANTED)
def test_no_flaw_gains_behind_a_full_unit_that_its_fix_does_not_relieve(rule):
    code, counters = PLANTED[rule]
    full = "tensor" if rule in ("uncoalesced", "local-memory") else "dram"
    found = flaws(profile(OTHER_WORK, *code, **counters | {full: 98}))
    assert found.Rule[0] == "at-limit" and set(found.Speedup) == {1}


def test_a_kernel_without_flaws_gets_no_promise():
    loads = op("LDG", 3, sectors=(16, 16), long_scoreboard=50), op("LDS", 4, passes=(1, 1))
    made = profile(op("FADD", 2, runs=9000, not_selected=950), *loads, issue=70, waves=12.5)
    assert flaws(made).empty
    assert str(made.explain()).splitlines() == [
        "step  k.cu:1  1.00 ms, limited by instruction issue",
        "No flaw shows in what was measured.",
    ]


def test_the_next_unit_caps_a_gain():
    """The conflicts hold 87% of the warp time, but DRAM is half as busy as it can be."""
    found = first(conflicted(l1=95, dram=46))
    assert (found.Speedup, found.NextLimit) == (pytest.approx(2, rel=0.01), "DRAM")
    assert found.SpeedupLow == pytest.approx(0.85 / 0.5, rel=0.02)
    assert found.SpeedupHigh == pytest.approx(1 / 0.46, rel=0.01)


def test_the_launch_caps_a_gain():
    found = first(conflicted(l1=95, ns=3000, **dict.fromkeys(LOADS.keys() - {"l1"}, 1)))
    assert 1.45 < found.SpeedupHigh <= 1.5 and found.NextLimit == "the launch itself"


def test_waste_that_a_cache_absorbs_does_not_relieve_dram():
    strided = op("LDG", 7, width=4, sectors=(32, 4), long_scoreboard=900)
    made = profile(strided, l1=60, dram=85, l2_sectors=32_000, dram_bytes=32 * 4000)
    assert flaws(made)[["Rule", "Speedup"]].values.tolist() == [["at-limit", 1], ["uncoalesced", 1]]
    assert "No gain yet" in str(made.explain()) and "would still be DRAM" in str(made.explain())


def test_waiting_for_a_turn_counts_for_the_instructions_that_take_the_turns():
    """Young warps starve at the kernel's start, behind the loop that the old ones run."""
    start, loop = (
        op("FADD", 2, runs=1, not_selected=900),
        op("FADD", 7, runs=9000, lanes=4, wait=100),
    )
    assert first(profile(start, loop, issue=60)).Speedup > 4


def test_a_grid_whose_threads_have_one_item_each_gains_only_what_they_wait_for_each_other():
    def gain(**stalls):
        return first(profile(op("FADD", 2, **stalls), blocks=33)).Speedup

    assert gain(wait=500, not_selected=500) == pytest.approx(2, rel=0.01)
    assert gain(wait=1000) == 1


def test_stragglers_on_every_sm_are_an_imbalance_unless_blocks_are_brief():
    assert first(profile(OTHER_WORK, waves=1, occupancy=100, achieved=40)).Rule == "sm-imbalance"
    assert flaws(profile(OTHER_WORK, waves=500, occupancy=100, achieved=40)).empty


def test_a_few_more_blocks_than_sms_are_a_tail_though_all_fit():
    uneven = {"blocks": 140, "waves": 0.5, "mean_cycles": 1060, "most_cycles": 2000, "issue": 50}
    assert list(flaws(profile(OTHER_WORK, **uneven)).Rule) == ["tail"]
    assert first(profile(OTHER_WORK, **uneven | {"mean_cycles": 500})).Rule == "sm-imbalance"


def test_a_symptom_does_not_stand_beside_its_cause():
    waiting = op("LDG", 7, runs=100_000, sectors=(16, 16), long_scoreboard=900)
    assert list(flaws(profile(OTHER_WORK, waiting, blocks=33)).Rule) == ["small-grid"]
    held_up = op("LDS", 7, passes=(32, 1), mio_throttle=600), op("BAR", 8, barrier=400)
    assert list(flaws(profile(*held_up, l1=95)).Rule) == ["bank-conflicts"]


@pytest.mark.parametrize(
    ("code", "counters"),
    [
        ([op("MUFU", 7), op("FADD", 7, runs=12_000, not_selected=900)], {"issue": 80}),
        ([op("RED", 7, sectors=(4, 4), lg_throttle=900)], {"atomics": 20, "l2": 72}),
        (
            PLANTED["no-tensor-cores"][0],
            PLANTED["no-tensor-cores"][1] | {"l2_sectors": 32_000},
        ),
        (
            [op("LD", 6, selected=7000), op("LDG", 7, width=4, selected=1000)],
            {"counted": False, "instructions": 8000, "loaded_sectors": 32_000, "l1": 60},
        ),
    ],
    ids=["a fast intrinsic", "contiguous atomics", "products with no reuse", "generic loads"],
)
def test_what_only_resembles_a_flaw_is_not_one(code, counters):
    assert flaws(profile(OTHER_WORK, *code, **counters)).empty


def test_a_busy_unit_is_not_a_limit_while_the_code_is_unknown():
    assert flaws(profile(l1=97)).empty


def test_small_blocks_are_named_when_reserved_shared_memory_allows_as_many():
    limits = {"by_blocks": 32, "by_shared_memory": 32, "by_registers": 128, "by_warps": 64}
    assert "small blocks" in first(profile(occupancy=50, waves=50, tensor=0, **limits)).Evidence


def test_the_text_leads_with_the_answer():
    assert str(conflicted(l1=95, dram=46).explain()).splitlines() == [
        "step  k.cu:1  1.00 ms, limited by L1 and shared memory",
        "1. About 2.0x (1.7 to 2.2)    k.cu:7  Bank conflicts make its accesses to shared memory "
        "take 32x the passes that would do.",
        "   Pad each row by one element, as in tile[32][33], or swizzle the index, so that a "
        "warp's threads reach different banks. After that, the limit is DRAM.",
    ]


@pytest.mark.parametrize(
    ("name", "file", "words"),
    [
        ("step", "k.cu", "__launch_bounds__"),
        ("step", "k.py", "num_warps"),
        ("step_1a2b3c4d_cuda_kernel_forward", "k.py", "splitting the kernel"),
    ],
)
def test_advice_is_in_the_frameworks_terms(name, file, words):
    made = profile(OTHER_WORK, name=name, file=file, **PLANTED["occupancy"][1])
    assert words in first(made).Advice


def test_the_kernels_counters_stand_in_for_instruction_counts():
    code = op("LDS", 6, mio_throttle=100), op("LDS", 7, mio_throttle=800, selected=100)
    made = profile(*code, counted=False, l1=95, instructions=2000, wavefronts=8000, conflicts=6000)
    assert (first(made).Rule, first(made).Line) == ("bank-conflicts", 7)
    assert "4.0x" in first(made).Evidence and "were not counted" in str(made.explain())


def test_without_counters_a_flaw_has_its_line_and_no_gain():
    made = conflicted(counters=False)
    assert first(made).Line == 7 and math.isnan(first(made).Speedup)
    assert "Gain unknown" in str(made.explain()) and "Without counters" in str(made.explain())


def test_a_load_that_is_missing_is_named():
    assert "unknown: FP64 arithmetic." in str(conflicted(fp64=math.nan).explain())


def test_names_stay_text():
    assert "\x1b" not in str(profile(OTHER_WORK, name="a\x1b[2J", file="\x1b.cu").explain())


def test_any_profile_gives_ordered_findings_within_their_ranges():
    chance = random.Random(1)
    odd = [0, -1, 1e300, math.inf, math.nan]
    for _ in range(300):
        chosen = chance.sample(list(PLANTED.values()), 4)
        figures = {key: value for _, counters in chosen for key, value in counters.items()}
        figures |= {unit: chance.uniform(0, 70) for unit in chance.sample(list(LOADS), 3)}
        figures[chance.choice(sorted(figures.keys() - {"blocks"}))] = chance.choice(odd)
        code = [one for ops, _ in chosen for one in ops]
        made = profile(*code, counted=chance.random() < 0.7, **figures)
        found = flaws(made).dropna()
        assert found.Speedup.is_monotonic_decreasing
        assert ((found.SpeedupLow >= 1) & (found.SpeedupLow <= found.Speedup)).all()
        assert ((found.Speedup <= found.SpeedupHigh * 1.000001) & (found.SpeedupHigh <= 500)).all()


def test_recorded_kernels_at_their_limits_are_left_alone():
    recorded = kernelscope.load(DATA / "diagnosis/limits_h200.json")
    assert flaws(recorded).groupby("Annotation").Rule.agg(list).to_dict() == {
        **{name: ["at-limit"] for name in ("bf16 matmul", "copy", "add")},
        "pointer chase": ["memory-latency"],
        "one block": ["small-grid"],
    }
    assert recorded.findings().Rule[0] == "memory-latency"
    assert (recorded.findings().Rule == "small-grid").sum() == 2


def test_recorded_bank_conflicts_and_barriers_are_found_on_their_lines():
    found = first(kernelscope.load(DATA / "version1/instruction_counts.json"))
    assert (found.Rule, found.Line) == ("bank-conflicts", 21) and "32x" in found.Evidence
    found = flaws(kernelscope.load(DATA / "hotspots/phases.json")).query(
        "Kernel == 'one_warp_works'"
    )
    assert found[["Rule", "Line"]].values[0].tolist() == ["barrier-imbalance", 110]
