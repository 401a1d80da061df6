"""Skid, call trees and exports, on small programs written out as tables."""

import re
import sys
from dataclasses import dataclass, field
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelscope
from kernelscope._native import hotspots as analysis
from kernelscope._native.findings import findings
from kernelscope._native.merge import merge
from kernelscope._native.profile import Tables
from kernelscope.exceptions import FormatError
from kernelscope.reporting import summary
from kernelscope.reporting.inspection import Inspection
from kernelscope.reporting.sections.hotspots import section
from reports import edited


@dataclass
class Op:
    """`chain` is "kernel:3 callee:7", outermost first. `target` counts through all routines."""

    chain: str
    samples: dict = field(default_factory=dict)
    control: str = ""
    target: int = -1
    conditional: bool = False


def add_frames(tables, chain, known):
    row = -1
    for frame in chain.split():
        function, line = frame.rsplit(":", 1)
        if (row, frame) not in known:
            known[row, frame] = len(known)
            cells = {"caller": row, "function": function, "file": "k.cu", "line": int(line)}
            tables.append("frames", {name: [cell] for name, cell in cells.items()})
        row = known[row, frame]
    return row


def program(*routines, source="", name="k", full_name="", rank=-1):
    """The routines follow each other in memory, and the first is the kernel."""
    tables, frames = Tables(), {}
    ops = [op for routine in routines for op in routine]
    tables.append("processes", {"pid": [1], "rank": [rank]})
    tables.append("devices", {"process": [0], "ordinal": [0]})
    tables.append("kernels", {"name": [name], "full_name": [full_name]})
    tables.append("sources", {"path": ["k.cu"], "text": [source]})
    tables.append("routines", {"code": ["00" * 16 * len(routine) for routine in routines]})
    instructions = {
        "routine": [row for row, routine in enumerate(routines) for _ in routine],
        "address": range(0, 16 * len(ops), 16),
        "frame": [add_frames(tables, op.chain, frames) for op in ops],
        "control": [op.control for op in ops],
        "conditional": [op.conditional for op in ops],
        "target": [op.target for op in ops],
    }
    tables.append("instructions", instructions)
    kernel = {"kernel": 0, "device": 0, "routine": 0, "name": name, "duration_ns": 1e6}
    kernel |= {"passes": 1, "launches": 1, "sampled_launches": 1, "dropped": 0}
    tables.append("sampled_kernels", {column: [cell] for column, cell in kernel.items()})
    rows = [(0, at, *sample) for at, op in enumerate(ops) for sample in op.samples.items()]
    columns = ("sampled_kernel", "instruction", "stall", "count")
    tables.append("samples", dict(zip(columns, zip(*rows, strict=True), strict=False)))
    return kernelscope.Profile(tables).hotspots()


def totals(spots):
    functions = spots.functions()
    return dict(zip(functions.CallPath, functions.Samples, strict=True))


def by_instruction(spots):
    return analysis.instructions(spots.profile.tables, None)["samples"].tolist()


def test_a_loops_samples_stay_with_the_loop():
    spots = program(
        [
            Op("k:1 loop:5", {"branch_resolving": 300, "no_instructions": 200}),
            Op("k:1 loop:6", {"selected": 100, "wait": 1200}, "branch", 0, conditional=True),
            Op("k:2 after:9", {"selected": 100, "wait": 400}),
            Op("k:2 after:9", {"long_scoreboard": 50}, "exit"),
        ]
    )
    assert totals(spots) == {"k": 2350, "k;loop": 2300, "k;after": 50}
    assert spots.functions().RawSamples.tolist() == [2350, 1800, 550]
    assert by_instruction(spots) == [1500, 800, 0, 50]


def test_a_return_keeps_what_falls_on_the_next_routine():
    spots = program(
        [Op("k:1", {}, "call", 2), Op("k:2", {}, "call", 3)],
        [Op("first:5", {"long_scoreboard": 10}, "return")],
        [Op("second:8", {"selected": 10, "wait": 40, "branch_resolving": 280}, "return")],
    )
    assert totals(spots) == {"k": 340, "k;first": 340, "k;second": 0}


def test_the_wait_for_a_branch_is_shared_by_those_that_lead_there():
    spots = program(
        [
            Op("k:1", {}, "branch", 4, conditional=True),
            Op("k:2", {"selected": 40}),
            Op("k:3", {"selected": 10}, "branch", 4),
            Op("k:4", {"selected": 10}),
            Op("k:5", {"branch_resolving": 400}),
        ]
    )
    assert by_instruction(spots) == [40 + 300, 10, 10 + 100, 0, 0]


def test_a_barrier_gets_its_waiting_and_is_flagged():
    spots = program(
        [Op("k:1", {}, "barrier"), Op("k:2", {"selected": 10}), Op("k:3", {"barrier": 90})]
    )
    assert by_instruction(spots) == [100, 0, 0]
    assert "90% of their time waiting for each other" in str(spots)


def test_an_early_exit_keeps_its_wait_for_stores():
    spots = program([Op("k:1", {}, "exit", conditional=True), Op("k:2", {"drain": 70})])
    assert by_instruction(spots) == [70, 0]


def test_a_routine_with_two_callers_is_shared_by_their_calls():
    spots = program(
        [
            Op("k:1 seldom:5", {}, "call", 4),
            Op("k:1 seldom:5", {"selected": 99}),
            Op("k:2 often:7", {}, "call", 4),
            Op("k:2 often:7", {"selected": 299}),
        ],
        [Op("shared:9", {"long_scoreboard": 4000}, "return")],
    )
    functions = spots.functions().query("Function == 'shared'")
    assert functions.CallPath.tolist() == ["k;often;shared", "k;seldom;shared"]
    assert functions.Samples.tolist() == [3000, 1000]
    assert functions.Estimated.all()
    assert "Shares marked ~ are estimates" in str(spots)
    assert spots.lines().set_index("Line").Samples[9] == 4000


def test_a_compilers_helper_counts_towards_the_line_that_calls_it():
    spots = program([Op("k:1 divide:5", {}, "call", 1)], [Op("", {"wait": 70}, "return")])
    assert totals(spots) == {"k": 70, "k;divide": 70}


def test_recursion_and_calls_through_pointers():
    spots = program(
        [Op("k:1 dispatch:3", {}, "call")],
        [Op("visit:5", {"long_scoreboard": 30}, "call", 2)],
        [Op("descend:7", {"long_scoreboard": 70}, "call", 2)],
    )
    assert totals(spots)["k;dispatch;visit;descend"] == 70
    assert totals(spots)["k;dispatch;visit"] == 100


def test_samples_without_addresses_go_under_the_calls_of_their_namesake():
    spots = program([Op("k:1 caller:5", {"drain": 30}, "call", 1)], [Op("callee:9")])
    tables = spots.profile.tables
    tables.append("frames", {"function": ["callee"]})
    tables.append("routines", {"code": [""]})
    tables.append("instructions", {"routine": [2], "frame": [tables.row_count("frames") - 1]})
    tables.append("samples", {"sampled_kernel": [0], "instruction": [2], "count": [70]})
    assert totals(spots) == {"k": 100, "k;caller": 100, "k;caller;callee": 70}


def test_paths_that_multiply_stay_few():
    levels = 40
    routines = [
        [Op(f"f{n}:1 {side}:2", {"drain": 1000}, "call", 2 * n + 2) for side in ("left", "right")]
        for n in range(levels)
    ]
    functions = program(*routines, [Op("leaf:1", {"drain": 1000})]).functions()
    assert len(functions) < 10_000
    assert functions.SelfPct.sum() == pytest.approx(100)


def test_a_line_inside_itself_counts_once():
    lines = program([Op("k:1 f:2 f:2 f:2", {"drain": 10})]).lines()
    assert lines.TotalPct.tolist() == [100, 100]


def source_in_the_page(spots):
    tables = spots.profile.tables
    found = findings(tables)
    (file,) = next(iter(section(tables, found, Inspection(tables, found)).widgets))["files"]
    return ["".join(text for _, text in line) for line in file["lines"].values()]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_have_their_source(ending):
    ops = [Op(f"k:{line}", {"drain": 10 - line}) for line in (1, 3, 4)]
    spots = program(ops, source=ending.join(["\tfirst", "", "  third é"]))
    assert spots.lines().Source.tolist() == ["first", "third é", ""]
    assert source_in_the_page(spots) == ["    first", "", "  third é"]


def test_a_line_that_differs_between_merged_versions_of_a_file_has_no_text():
    ops = [Op("k:1", {"drain": 2}), Op("k:2", {"drain": 1})]
    spots = program(ops, source="same\nold\nindented\nremoved")
    merge(spots.profile.tables, program(ops, source="same\r\nnew\r\n  indented").profile.tables)
    assert spots.profile.hotspots().lines().Source.tolist() == ["same", ""] * 2
    assert source_in_the_page(spots) == ["same", "", "indented", ""]


def test_only_versions_of_the_same_file_have_to_agree():
    tables = Tables()
    texts = ["a\nb\nc", "a\nB\nc\nd", "e"]
    tables.append("sources", {"path": ["k.cu", "k.cu", "l.cu"], "text": texts})
    assert [analysis.source(tables, row) for row in range(3)] == ["a\n\nc\n", "a\n\nc\n", "e\n"]


@pytest.mark.parametrize("row", [-1, 1])
def test_a_source_that_the_profile_lacks_is_refused(row):
    with pytest.raises(ValueError, match=f"no source {row}"):
        analysis.source(program([Op("k:1", {"drain": 1})]).profile.tables, row)


def test_a_stray_line_does_not_move_a_function_from_its_definition():
    spots = program([Op("k:3", {"drain": 1})])
    tables = spots.profile.tables
    tables.append("frames", {"function": ["k"], "file": ["k.cu"], "line": [52], "first_line": [50]})
    tables.append("instructions", {"routine": [0], "frame": [1], "address": [16]})
    assert spots.functions().Line.tolist() == [50]


def test_a_summary_has_only_the_top_kernels_each_with_its_functor():
    def generic(functor):
        full_name = f"void elementwise_kernel<{functor}>({'int, ' * 400}int)"
        return program([Op("k:1", {"drain": 1})], full_name=full_name).profile

    tables = generic("Mul").tables
    for functor in ("Add", "Fill"):
        merge(tables, generic(functor).tables)
    listed = edited(
        kernelscope.Profile(tables),
        sampled_kernels__library=lambda _: "PyTorch",
        sampled_kernels__duration_ns=lambda _: float("nan"),
    )
    for one in (tables, listed.tables):
        *_, text = summary.sections(one, 2)
        assert re.findall(r"^k<(\w+)>", text, re.M) == ["Mul", "Add"]
        assert text.endswith("\nand 1 more sampled kernel")
        assert max(map(len, text.splitlines())) <= len("  In full: ") + 200


def test_namesakes_are_told_apart():
    ops = [Op("k:1", {"drain": 1})]
    spots = program(ops, full_name="void k<1>()", rank=0)
    assert "k<1>" not in str(spots)
    merge(spots.profile.tables, program(ops, full_name="void k<2>()", rank=1).profile.tables)
    spots = spots.profile.hotspots()
    assert re.findall(r"In full: void (.*)\n  On GPU 0 of (rank .)", str(spots)) == [
        ("k<1>()", "rank 0"),
        ("k<2>()", "rank 1"),
    ]
    columns = spots.kernels()[["FullName", "Device", "Rank", "StallReason"]]
    assert columns.values.tolist() == [[f"void k<{n + 1}>()", 0, n, "drain"] for n in (0, 1)]


def test_functions_have_their_own_time_and_a_flame_graph_has_the_kernels():
    spots = program([Op("k:1", {"drain": 1}), Op("k:1 f:2", {"drain": 3})])
    assert spots.functions().SelfNs.tolist() == [250_000, 750_000]
    assert ">k  1.000 ms<" in spots.flame_graph()
    assert "Rank" not in spots.kernels()


def test_stalls_come_in_plain_words():
    stalls = program([Op("k:1", {"long_scoreboard": 3, "of_a_later_chip": 1})]).stalls()
    assert stalls[["Stall", "StallReason", "SelfPct"]].values.tolist() == [
        ["waiting on global memory", "long_scoreboard", 75],
        ["state unknown", "unknown", 25],
    ]


def test_users_text_stays_text():
    name = "<b>&;\x1b[2J\uffff"
    spots = program([Op(f"k:1 {name}:1", {"drain": 5})], source="</pre>\x07", name=name)
    assert not re.search("[\x07\x1b]", str(spots) + spots.folded() + spots._repr_html_())
    assert "<b>" not in spots._repr_html_()
    assert spots._repr_html_().count("</pre>") == 1
    assert spots.folded().count(";") == 1
    assert len(ElementTree.fromstring(spots.flame_graph())) == 2


def test_a_profile_without_samples_says_how_to_get_them():
    with pytest.raises(ValueError, match=r"kernelscope\.hotspots\(fn\)"):
        kernelscope.Profile(Tables()).hotspots()


def test_negative_counts_are_refused():
    with pytest.raises(FormatError, match="negative count"):
        program([Op("k:1", {"wait": -1})])


@pytest.mark.parametrize("nvdisasm", ["/no/such/program", sys.executable])
def test_a_missing_or_failing_disassembler_leaves_the_sass_out(nvdisasm):
    tables = program([Op("k:1", {"wait": 1})]).profile.tables
    tables.append("routines", {"architecture": [90], "code": ["00" * 16]})
    tables.append("instructions", {"routine": [1], "address": [0]})
    assert analysis.instructions(tables, nvdisasm)["sass"].tolist() == [""]


@st.composite
def any_program(draw):
    sizes = draw(st.lists(st.integers(1, 5), min_size=1, max_size=4))
    stalls = st.sampled_from(["selected", "wait", "branch_resolving", "barrier", "drain"])
    op = st.builds(
        Op,
        st.lists(st.sampled_from(["a:1", "a:2", "b:1"]), max_size=3).map(" ".join),
        st.dictionaries(stalls, st.integers(1000, 10**9), min_size=1),
        st.sampled_from(["", "branch", "call", "return", "barrier", "reconverge"]),
        st.integers(-1, sum(sizes) - 1),
        st.booleans(),
    )
    return [draw(st.lists(op, min_size=size, max_size=size)) for size in sizes]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(any_program())
def test_no_sample_is_lost_or_made_up(routines):
    tables = program(*routines).profile.tables
    for columns in (
        analysis.functions(tables),
        analysis.lines(tables),
        analysis.stalls(tables),
        analysis.instructions(tables, None),
    ):
        assert columns["self_pct"].sum() == pytest.approx(100, abs=0.01)
        assert columns["self_pct"].min() >= 0
    assert analysis.lines(tables)["total_pct"].max() <= 100.0001
    raw = analysis.instructions(tables, None)["raw_samples"]
    assert raw.sum() == tables["samples"]["count"].sum()
