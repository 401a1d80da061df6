"""Idle time, its causes and its rules, on profiles whose every time is chosen. Times are in us."""

import random

import pytest

import kernelscope
from kernelscope._native.profile import Tables
from kernelscope._native.trace import wall_time
from kernelscope.exceptions import UnsupportedError
from kernelscope.reporting import summary

US = 1000
LINES = 20
KERNELS = GEMM, COLLECTIVE, POINTWISE = ["gemm", "ncclDevKernel_AllReduce", "elementwise_kernel"]


class Story:
    """A profile in which site N is line N of train.py, and rank N has device N."""

    def __init__(self, end, ranks=1):
        self.tables = tables = Tables()
        numbers = list(range(ranks))
        tables.append("processes", {"pid": numbers, "rank": numbers})
        tables.append("devices", {"process": numbers, "ordinal": numbers})
        tables.append("kernels", {"name": KERNELS})
        tables.append("sites", {"file": ["/a/train.py"] * LINES, "line": list(range(LINES))})
        for rank in numbers:
            self._add("spans", 0, end, process=rank)

    def _add(self, table, start, end, **cells):
        cells |= {"start_ns": start * US, "end_ns": end * US}
        self.tables.append(table, {name: [cell] for name, cell in cells.items()})

    def kernel(self, queued, start, end, line=1, rank=0, name=GEMM):
        cells = {
            "kernel": KERNELS.index(name),
            "device": rank,
            "site": line,
            "queued_ns": queued * US,
        }
        self._add("activities", start, end, kind="kernel", **cells)

    def call(self, cause, start, end, line):
        self._add("host_calls", start, end, cause=cause, process=0, site=line)

    def copy(self, queued, start, end, line, size, pageable):
        cells = {"bytes": size, "pageable": pageable, "site": line, "queued_ns": queued * US}
        self._add("copies", start, end, kind="host to device", device=0, **cells)

    def idle(self):
        gaps = kernelscope.Profile(self.tables).idle()
        columns = gaps.StartNs / US, gaps.DurationNs / US, gaps.Cause, gaps.Line.fillna(-1)
        return list(zip(*columns, strict=True))

    def saved_pct(self):
        found = kernelscope.Profile(self.tables).findings().dropna(subset="Speedup")
        return {(row.Rule, row.Line): round(100 - 100 / row.Speedup) for row in found.itertuples()}


def test_a_gap_is_split_among_what_the_host_did():
    story = Story(10_000)
    story.kernel(0, 0, 1000)
    story.call("allocation", 500, 2000, line=2)
    story.call("module", 2100, 3000, line=3)
    story.call("host", 3200, 7900, line=4)
    story.kernel(8000, 8010, 10_000, line=5)
    assert story.idle() == [
        (1000, 1000, "allocation", 2),
        (2000, 100, "launch", 3),
        (2100, 900, "module", 3),
        (3000, 5010, "host", 4),
    ]
    assert story.saved_pct() == {("host-gap", 4): 55, ("allocation", 2): 11}  # of 9,100


def test_a_gap_between_queued_kernels_is_not_the_waiting_hosts():
    story = Story(3000)
    story.kernel(0, 0, 1000)
    story.kernel(5, 1500, 3000, line=2)
    story.call("sync", 10, 3000, line=3)
    assert story.idle() == [(1000, 500, "queued", 2)]
    assert story.saved_pct() == {}


@pytest.mark.parametrize("cause", ["sync", "copy"])
def test_a_wait_costs_only_as_much_as_the_host_could_have_been_ahead(cause):
    story = Story(2000)
    story.kernel(0, 0, 1000)
    story.call(cause, 700, 1000, line=2)
    story.kernel(1190, 1200, 1300, line=3)
    story.kernel(1490, 1500, 2000, line=4)
    assert story.idle() == [
        (1000, 200, "sync", 2),
        (1300, 100, "sync", 2),
        (1400, 100, "launch", 4),
    ]
    assert story.saved_pct() == {("host-sync", 2): 15}


def test_a_sleep_after_a_wait_has_two_fixes_and_one_cause():
    story = Story(10_000)
    story.kernel(0, 0, 4000)
    story.call("sync", 2000, 4000, line=2)
    story.call("host", 4000, 8990, line=3)
    story.kernel(8990, 9000, 10_000)
    assert story.idle() == [(4000, 5000, "host", 3)]
    assert list(story.saved_pct().items()) == [(("host-gap", 3), 50), (("host-sync", 2), 20)]


def test_a_wait_that_leaves_work_queued_costs_nothing():
    story = Story(5000)
    story.kernel(0, 0, 1000)
    story.kernel(5, 1000, 4000)
    story.call("sync", 10, 1000, line=2)
    story.kernel(4290, 4300, 5000, line=3)
    assert story.idle() == [(4000, 300, "launch", 3)]


def test_a_pageable_copy_is_held_against_the_programs_pinned_ones():
    story = Story(100_000)
    story.copy(0, 0, 2000, line=2, size=100_000_000, pageable=0)
    story.call("copy", 2000, 22_000, line=3)
    story.copy(2000, 3000, 22_000, line=3, size=100_000_000, pageable=1)
    story.kernel(22_000, 22_000, 100_000)
    assert story.idle() == [(2000, 1000, "copy", 3)]
    assert story.saved_pct() == {("pageable-copy", 3): 18}


def test_a_pageable_copy_behind_a_kernel_is_no_finding():
    story = Story(50_000)
    story.kernel(0, 0, 50_000)
    story.copy(10, 20, 20_000, line=3, size=100_000_000, pageable=1)
    assert story.saved_pct() == {}


def test_a_chain_of_tiny_kernels_is_launch_bound():
    story = Story(1000)
    for at in range(0, 1000, 10):
        story.kernel(max(at - 4, 0), at + 8, at + 10, line=7)
    assert {(cause, line) for _, _, cause, line in story.idle()} == {("launch", 7)}
    assert story.saved_pct() == {("launch-bound", 7): 70}


def test_no_graph_would_span_a_wait():
    story = Story(20_000)
    for at in range(0, 20_000, 200):
        story.kernel(at, at + 5, at + 100, line=7)
        story.call("sync", at + 6, at + 101, line=8)
    assert story.saved_pct().keys() == {("host-sync", 8)}


def test_a_program_that_launches_graphs_is_not_told_to_use_one():
    story = Story(10_000)
    for at in range(0, 10_000, 100):
        story.kernel(at + 85, at + 90, at + 95)
        story.kernel(at + 85, at + 95, at + 100)
    found = kernelscope.Profile(story.tables).findings().set_index("Rule").loc["launch-bound"]
    assert "100 times" in found.Evidence and "in each CUDA graph" in found.Advice


def test_three_pointwise_kernels_in_a_row_are_fusable_and_two_are_not():
    story = Story(10_000)
    for at, name in enumerate([POINTWISE] * 2 + [GEMM] + [POINTWISE] * 4 + [GEMM] * 3):
        story.kernel(0, 1000 * at, 1000 * (at + 1), line=at, name=name)
    assert story.saved_pct() == {("fusable", 3): 30}


def test_ranks_wait_for_the_straggler_and_then_for_the_collective():
    story = Story(10_000, ranks=3)
    for rank, computed in enumerate([5000, 8000, 5500]):
        story.kernel(0, 0, computed, rank=rank)
        story.kernel(0, computed, 10_000, rank=rank, name=COLLECTIVE)
    assert story.saved_pct() == {("straggler", -1): 25, ("exposed-collective", -1): 20}
    text = "\n".join(summary.sections(story.tables, 10))
    assert text.startswith("Where 10.00 ms of wall time went, on average over 3 GPUs")
    assert "2.50 ms for rank 1" in text
    assert text.count("not been tried on several GPUs") == 2


def test_a_gain_leaves_out_the_loading_of_code():
    story = Story(10_000)
    story.kernel(0, 0, 500)
    story.call("module", 500, 8500, line=3)
    story.kernel(8500, 8500, 9000)
    story.call("allocation", 9000, 9900, line=2)
    story.kernel(9900, 9900, 10_000)
    assert story.saved_pct() == {("allocation", 2): 45}


def test_a_rank_that_is_late_from_loading_code_costs_no_more_than_the_wait():
    story = Story(10_000, ranks=2)
    story.kernel(0, 0, 1000, rank=1)
    story.kernel(0, 1000, 10_000, rank=1, name=COLLECTIVE)
    story.kernel(0, 0, 1000, rank=0)
    story.call("module", 1000, 9000, line=3)
    story.kernel(9000, 9000, 10_000, rank=0, name=COLLECTIVE)
    assert story.saved_pct()["straggler", -1] == 80


def test_a_collective_behind_computing_is_no_finding():
    story = Story(10_000, ranks=2)
    for rank in range(2):
        story.kernel(0, 0, 10_000, rank=rank)
        story.kernel(0, 4000 * rank, 9000, rank=rank, name=COLLECTIVE)
    assert story.saved_pct() == {}


@pytest.mark.parametrize("seed", range(20))
def test_the_parts_of_any_timeline_add_up(seed):
    draw, story, busy = random.Random(seed).randrange, Story(20_000), set()
    for _ in range(40):
        start, called = draw(21_000), draw(21_000)
        end = start + draw(400)
        busy |= set(range(start, min(end, 20_000)))
        if draw(3):
            story.kernel(max(start - draw(900), 0), start, end, line=draw(LINES))
        else:
            story.copy(called, start, end, draw(LINES), 1 << 20, draw(2))
        cause = ("sync", "copy", "allocation", "module", "host")[draw(5)]
        story.call(cause, called, called + draw(900), draw(LINES))
    idle = [
        at for start, length, *_ in story.idle() for at in range(int(start), int(start + length))
    ]
    assert idle == sorted(set(range(20_000)) - busy)
    assert wall_time(story.tables)["total_ns"].sum() == 20_000 * US


def test_a_profile_of_chosen_launches_has_no_idle_time():
    with pytest.raises(UnsupportedError, match=r"kernelscope\.trace\(\)"):
        kernelscope.Profile(Tables()).idle()
