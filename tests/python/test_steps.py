"""Steps, functors, rates and changes, in made-up training runs. Times are in us."""

from typing import NamedTuple

import pytest

import kernelscope
from kernelscope._native.profile import Tables
from kernelscope.cli import main
from kernelscope.reporting import summary, terminal
from kernelscope.reporting.profile import describe_profile, profile_page
from reports import rows

US = 1000
GENERIC = "void at::native::vectorized_elementwise_kernel<4, at::native::{}<float> >(int)"


class Launch(NamedTuple):
    kernel: str
    us: int
    operator: str = "aten::other"
    module: str = ""
    shapes: str = ""
    flops: int = 0
    host_us: int = 0  # the GPU is idle for so long before it


GEMM = Launch("gemm", 400, "aten::mm", "net.fc", "f16[1000, 2000], f16[2000, 3000]", 12 * 10**9)
GELU = Launch(GENERIC.format("GeluFunctor"), 100, "aten::gelu", "net.act")
FILL = Launch(GENERIC.format("FillFunctor"), 50, "aten::fill_")
STEP = [GEMM._replace(host_us=1000), GELU, GEMM, GELU, FILL]


def program(launches, *, stacks=True, first_call=None):
    tables, kernels, sites, now = Tables(), {}, {}, 0
    tables.append("processes", {"pid": [1]})
    tables.append("devices", {"process": [0], "ordinal": [0]})
    time = {"name": ["gpu__time_duration.sum"], "unit": ["ns"], "source": ["activity"]}
    tables.append("metrics", time)

    def add(table, **cells):
        tables.append(table, {name: [cell] for name, cell in cells.items()})

    for one in launches:
        if one.kernel not in kernels:
            name = one.kernel.partition("<")[0].rpartition(":")[2]
            add("kernels", name=name, full_name=one.kernel)
        site = {"operation": one.operator, "module": one.module, "shapes": one.shapes}
        if stacks and one[2:6] not in sites:
            add("sites", phase="forward", flops=one.flops, **site)
        start = now + one.host_us * US
        now = start + one.us * US
        add(
            "activities",
            **{"kind": "kernel", "device": 0, "queued_ns": start, "start_ns": start, "end_ns": now},
            kernel=kernels.setdefault(one.kernel, len(kernels)),
            site=sites.setdefault(one[2:6], len(sites)) if stacks else -1,
        )
    if first_call:
        add("host_calls", process=0, start_ns=0, end_ns=1, **first_call)
    add("spans", process=0, start_ns=0, end_ns=now)
    return kernelscope.Profile(tables)


def training(step=STEP, count=5, **options):
    """The first step compiles, and sets up the optimizer's state."""
    first = [step[0]._replace(host_us=500_000), *step[1:-1], FILL._replace(us=7), *step[-1:]]
    ending = Launch("save", 10)
    return program([Launch("init", 10)] * 3 + first + step * (count - 1) + [ending], **options)


def text_of(profile):
    return "\n".join(summary.sections(profile.tables, 10))


def test_steps_leave_out_the_warm_up_and_the_ending():
    profile = training(count=6)
    steps = profile.steps()
    assert steps[["DurationNs", "Launches"]].values.tolist() == [[2050 * US, 5]] * 4
    assert steps.StartNs.iloc[-1] + 2060 * US == profile.tables["spans"]["end_ns"][0]
    parts = {one["part"]: one["step_ns"] for one in profile.to_dict()["wall_time"]}
    assert parts == {"kernels": 1050 * US, "host": 1000 * US}
    assert "4 steps of 5 launches took a median of 2.050 ms" in text_of(profile)
    assert "followed the steps, took 503.1 ms" in text_of(profile)


def test_a_page_says_where_the_wall_time_went():
    page = profile_page(training(count=6).tables)
    assert [list(row.values()) for row in rows(page, "wall-time", "Parts")] == [
        ["Kernels", "1.2%", "6.347 ms", "51.2%", "1.050 ms"],
        [
            "Idle: the host was running the program's own code",
            "98.8%",
            "505.0 ms",
            "48.8%",
            "1.000 ms",
        ],
    ]
    assert "4 steps of 5 launches took a median of 2.050 ms" in page
    assert "followed the steps, took 503.1 ms" in page
    without_steps = profile_page(program(STEP).tables)
    assert list(rows(without_steps, "wall-time", "Parts")[0]) == ["Part", "Share", "Total"]


def test_two_rounds_or_a_short_loop_are_no_steps():
    others = [Launch(f"other{number}", 10) for number in range(16)]
    for profile in (program(STEP * 2), program(STEP * 3 + others), program([])):
        assert profile.steps().empty
        assert "step" not in text_of(profile).lower()


def test_modules_tell_layers_from_steps():
    layers = [one._replace(module=f"layer.{at}") for at in range(8) for one in (GEMM, GELU)]
    assert program(layers).steps().empty
    assert program(layers * 3).steps().Launches.tolist() == [16, 16]


def test_generic_kernels_are_listed_by_functor(tmp_path):
    profile = program(STEP, stacks=False)
    kernels = [(one["kernel"], one["functor"]) for one in profile.to_dict()["kernels"]]
    name = "vectorized_elementwise_kernel"
    assert kernels == [("gemm", None), (name, "GeluFunctor"), (name, "FillFunctor")]
    assert f"{name}<GeluFunctor>" in text_of(profile)
    profile.report(tmp_path / "p.html")
    listed = [
        row["Kernel"] for row in rows((tmp_path / "p.html").read_text(), "kernels", "By kernel")
    ]
    assert listed == ["gemm", f"{name}<GeluFunctor>", f"{name}<FillFunctor>"]


def test_a_report_counts_and_ranks_kernels_by_functor():
    tables = program([GELU, FILL, FILL._replace(us=10)]).tables
    text = terminal.as_text(tables, 10)
    assert "vectorized_elementwise_kernel<GeluFunctor> takes 62.5% of the kernel time" in text
    assert "3 launches of 2 kernels" in text
    assert describe_profile(tables).figures["Kernels"] == "2"


def test_findings_leave_out_a_warm_up_that_loaded_or_allocated():
    def host_gap(**first_call):
        found = training(count=6, first_call=first_call).findings().set_index("Rule")
        return found.Speedup["host-gap"], "each step after the warm-up" in str(
            found.values.tolist()
        )

    for call in ("allocation", "cuMemAlloc"), ("module", "cuModuleLoad"):
        assert host_gap(cause=call[0], function=call[1]) == (pytest.approx(2050 / 1050, 0.01), True)
    assert host_gap(cause="module", function="first launch") == (pytest.approx(79, 0.03), False)


def test_findings_keep_a_long_ending():
    launches = STEP * 6 + [Launch("evaluate", 10)._replace(host_us=100_000)]
    profile = program(launches, first_call={"cause": "module", "function": "cuModuleLoad"})
    found = profile.findings().query("Rule == 'host-gap'").iloc[0]
    assert found.Speedup == pytest.approx(21, 0.03)
    assert "of the time after the warm-up" in found.Evidence


def test_a_product_of_two_kernels_is_one_call():
    profile = program([GEMM, GEMM._replace(kernel="splitKreduce", us=100, flops=0)] * 2)
    (row,) = profile.to_dict()["matmuls"]
    assert (row["calls"], row["flops_per_second"]) == (2, 24e12)
    assert "24  aten::mm f16[1000, 2000], f16[2000, 3000]" in text_of(profile)


def test_two_traces_are_compared_by_their_mean_steps(tmp_path, capsys):
    gelu = GELU._replace(us=40)
    old, new = training(), training([GEMM._replace(host_us=600), gelu, GEMM, gelu, FILL], count=9)
    result = kernelscope.compare_profiles(old, new)
    assert [(*part[:2], round(part[2] / US), round(part[3] / US)) for part in result.parts] == [
        ("wall", "step", 2050, 1530),
        ("gap", "host", 1000, 600),
        ("gpu", "kernels", 1050, 930),
        ("module", "net.act", 200, 80),
        ("operator", "aten::gelu", 200, 80),
    ]
    assert result.to_dict()["parts"][3]["name"] == "net.act"
    result.report(tmp_path / "p.html")
    assert "Module net.act" in (tmp_path / "p.html").read_text()
    old.save(tmp_path / "old.json")
    new.save(tmp_path / "new.json")
    assert main(["compare", str(tmp_path / "old.json"), str(tmp_path / "new.json")]) == 0
    assert "The mean step took 2.050 ms of wall time, and now 1.530 ms" in capsys.readouterr().out


def test_traces_without_steps_are_compared_whole():
    parts = kernelscope.compare_profiles(program(STEP), program(STEP[:-1])).parts
    assert parts[0] == ("wall", "program", 2050 * US, 2000 * US)
    assert ("operator", "aten::fill_", 50 * US, 0) in parts


def test_modules_are_not_said_to_vanish_from_a_trace_without_call_sites():
    result = kernelscope.compare_profiles(training(), training(stacks=False))
    assert [part.kind for part in result.parts] == ["wall"]
    assert "Only one profile has call sites" in str(result)
