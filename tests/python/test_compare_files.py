import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

from kernelscope._native.profile import Tables
from kernelscope.cli import main
from kernelscope.comparison import compare_profiles, views
from kernelscope.demo.tour import RECORDINGS
from kernelscope.formats import read_any
from kernelscope.profile import Profile

DATA = Path(__file__).parents[1] / "data/csv"
TIME = "gpu__time_duration.sum"


def on_a_card(card, settings, source):
    tables = Tables()
    for key, value in {"timer": "activity", "cache_control": "all", **settings}.items():
        tables.set(key, value)
    tables.append("processes", {"host": ["box"]})
    tables.append("devices", {"process": [0], "name": [card]})
    tables.append("metrics", {"name": [TIME], "unit": ["ns"], "source": [source]})
    return tables


def noisy(time, runs):
    return time * np.random.default_rng(0).normal(1, 0.001, runs)


def sweep(times, runs=20, card="H100", **settings):
    """`times` has the time of each (annotation, n)."""
    tables = on_a_card(card, settings, "activity")
    tables.append("parameters", {"name": ["n"]})
    for config, ((annotation, n), time) in enumerate(times.items()):
        tables.append("configs", {"label": [f"n={n}"]})
        tables.append("arguments", {"config": [config], "parameter": [0], "value": [str(n)]})
        regions = np.arange(runs) + tables.row_count("regions")
        place = {"config": [config] * runs, "run": range(runs), "device": [0] * runs}
        tables.append("regions", {**place, "annotation": [annotation] * runs})
        results = {"region": regions, "metric": [0] * runs, "value": noisy(time, runs)}
        tables.append("results", results)
    return Profile(tables)


def recording(times, runs=20):
    """`times` has the time of each (full name, grid). A name may end in "#" and its code."""
    tables = on_a_card("H100", {}, "activity")
    for kernel, ((name, grid), time) in enumerate(times.items()):
        sizes = {f"{part}_{axis}": [1] for part in ("grid", "block") for axis in "xyz"}
        full_name, _, code = name.partition("#")
        names = {"name": [full_name.partition("<")[0]], "full_name": [full_name], "code": [code]}
        tables.append("kernels", {**names, **sizes, "grid_x": [grid]})
        launches = {"kind": ["kernel"] * runs, "kernel": [kernel] * runs, "device": [0] * runs}
        tables.append(
            "activities", {**launches, "start_ns": [0] * runs, "end_ns": noisy(time, runs)}
        )
    return Profile(tables)


def verdicts(old, new, key=lambda row: row.annotation, **options):
    return {key(row): row.verdict for row in compare_profiles(old, new, **options).rows}


def by_kernel(old, new):
    return verdicts(recording(old), recording(new), key=lambda row: row.kernel)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(old, new, *options):
        old.save("old.json")
        new.save("new.json")
        return main(["compare", "old.json", "new.json", *options])

    return run


def test_each_annotation_and_config_gets_a_verdict():
    old = sweep({(name, 1): 1e5 for name in ("gain", "loss", "level", "gone", "broken")})
    times = {"level": 1e5, "loss": 1.03e5, "gain": 5e4, "fresh": 1e5, "broken": math.nan}
    new = sweep({(name, 1): time for name, time in times.items()})
    assert verdicts(old, new) == {
        **{"gain": "faster", "loss": "slower", "level": "same"},
        **{"gone": "removed", "fresh": "added", "broken": "failed"},
    }
    loss = compare_profiles(old, new).rows[1]
    assert (loss.config, loss.ratio) == ("n=1", pytest.approx(1.03))
    assert 1.02 < loss.ci95[0] < 1.03 < loss.ci95[1] < 1.04


def test_shapes_and_template_instances_are_compared_apart():
    old = {("add", 1): 1e4, ("add", 64): 9e5, ("map<A>", 1): 1e5, ("map<B>", 1): 1e5}
    assert by_kernel(old, {**old, ("add", 1): 2e4, ("map<B>", 1): 5e4}) == {
        **{"add <<<1, 1>>>": "slower", "add <<<64, 1>>>": "same"},
        **{"map<A> <<<1, 1>>>": "same", "map<B> <<<1, 1>>>": "faster"},
    }


def test_a_kernel_with_a_new_shape_or_signature_is_still_matched():
    assert by_kernel({("add", 8): 1e5}, {("add", 16): 5e4}) == {"add": "faster"}
    assert by_kernel({("add<1>", 8): 1e5}, {("add<2>", 4): 2e5}) == {"add": "slower"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"timer": "ncu"}, "timers differ: activity and ncu"),
        ({"cache_control": "none"}, "cache policies differ: all and none"),
        ({"card": "H200"}, "cards differ: H100 and H200"),
        ({"replay_mode": "range"}, "replay modes differ"),
        ({"hotspots": "yes"}, "runs differ: without --hotspots and with --hotspots"),
        (
            {"counted": "kernels and copies"},
            "counted differ: kernels alone and kernels with copies",
        ),
    ],
)
def test_unlike_measurements_get_no_verdict_unless_forced(change, cause):
    old, new = sweep({("a", 1): 1e5}), sweep({("a", 1): 5e4}, **change)
    assert verdicts(old, new) == {"a": "withheld"}
    assert verdicts(old, new, force=True) == {"a": "faster"}
    for force in (False, True):
        assert cause in views.as_text(compare_profiles(old, new, force=force))


@pytest.mark.parametrize(
    ("common", "change", "verdict"),
    [
        ({"cache_control": "all"}, {"passes": "8"}, "same"),
        ({"cache_control": "none"}, {"passes": "8"}, "withheld"),
        ({"cache_control": "none"}, {"passes": "8", "replay_mode": "function"}, "same"),
    ],
)
def test_some_settings_matter_only_beside_others(common, change, verdict):
    old, new = sweep({("a", 1): 1e5}, **common), sweep({("a", 1): 1e5}, **common, **change)
    assert verdicts(old, new) == {"a": verdict}


def test_a_slice_of_a_card_is_not_the_card():
    old, new = sweep({("a", 1): 1e5}), sweep({("a", 1): 1e5})
    for profile, count in ((old, 132), (new, 60)):
        profile.tables.append("devices", {"process": [0], "name": ["H100"], "sm_count": [count]})
    assert compare_profiles(old, new).differences == [
        "The cards' sizes differ: 132 SMs and 60 SMs."
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "step_{1a2b3c4d|12345678}_cuda_kernel_forward",
        "step_{abcdefab|9f8e7d6c}_cuda_kernel_backward",
        "step{|_9f8e7d6c}_cuda_kernel_forward",
        "add${241|243}",
        "add_kernel_{0d1d2d3de|0d1d2d34c}",
        "triton_poi_fused_add_mul_{0|12}",
        "loop_add_fusion{|_3}",
        "nvfuser_pointwise_{f0_c1_r0_g0|f2_c1_r0_g1}",
        "paint_{c76_0|c78_0}_kernel_0_range_for",
        "main_{12|14}_gpu",
        "__omp_offloading_fd00_{2a1_main_l12|3b7_main_l14}",
        "__myl_MulAdd_0x{0123456789abcdef|fedcba9876543210}",
        "matmul_{3fa85f6457174562|b3fc2c963f66afa6}",
    ],
)
def test_a_kernel_whose_generated_name_changed_is_matched(command, pattern):
    old, new = (re.sub(r"\{(.*)\|(.*)\}", side, pattern) for side in (r"\1", r"\2"))
    times = {(old, 1): 1e5, ("fill", 1): 5e3}, {(new, 1): 3e5, ("fill", 1): 5e3}
    assert by_kernel(*times) == {f"{old} -> {new}": "slower", "fill": "same"}
    assert command(*map(recording, times), "--fail-above", "5%") == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("step_1a2b3c4d_cuda_kernel_forward", "step_1a2b3c4d_cuda_kernel_backward"),
        ("gemm_bf16bf16_tn", "gemm_f16f16f32_tn"),
        ("stage_1", "stage_2"),
        ("diffusion_16", "diffusion_32"),
        ("triton_add_fp16", "triton_add_fp32"),
        ("fft_16777216", "fft_33554432"),
        ("triton_poi_fused_add_0", "triton_poi_fused_mul_0"),
    ],
)
def test_names_that_a_person_chose_stay_apart(old, new):
    assert by_kernel({(old, 1): 1e5}, {(new, 1): 3e5}) == {old: "removed", new: "added"}


def test_overloads_and_renumbered_kernels_pair_up_in_launch_order():
    def ratios(pattern, *sides):
        old, new = ({(pattern.format(part), 1): ns for part, ns in side.items()} for side in sides)
        return [row.ratio for row in compare_profiles(recording(old), recording(new)).rows]

    overloads = {"a": 1e4, "b": 1e5, "c": 1e6}, {"d": 2e4, "e": 3e5, "c": 1e6}
    assert ratios("k_0000000{}_cuda_kernel_forward", *overloads) == pytest.approx([2, 3, 1], 0.01)
    renumbered = {0: 1e4, 1: 1e5}, {1: 1e4, 2: 1e5}
    assert ratios("triton_red_fused_sum_{}", *renumbered) == pytest.approx([1, 1], 0.01)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ({"b": 4e5, "a": 4e4}, {"a": "same", "b": "same"}),
        ({"c": 8e4, "d": 4e5}, {"c": "slower", "d": "same"}),
        ({"c": 8e5, "a": 4e4}, {"a": "same", "c": "slower"}),
        ({"c": 1e6, "a": 4e4, "b": 4e5}, {"a": "same", "b": "same", "c": "added"}),
    ],
)
def test_specialisations_with_one_name_and_shape_are_compared_apart(new, expected):
    sides = (
        {(f"k#{code}", 1): ns for code, ns in side.items()} for side in ({"a": 4e4, "b": 4e5}, new)
    )
    assert by_kernel(*sides) == {f"k#{code} <<<1, 1>>>": word for code, word in expected.items()}


def test_a_kernel_is_matched_whatever_its_code():
    for old in ("k", "k#a"):
        assert by_kernel({(old, 1): 1e5}, {("k#b", 1): 2e5}) == {"k": "slower"}


def benchmark(counted, *work, calls=20):
    """Each call does the `work` in turn: a kernel's name, "copy" or "memset", and its time."""
    tables = on_a_card("H100", {"counted": counted}, "activity")
    names = list(dict.fromkeys(name for name, _ in work if name not in ("copy", "memset")))
    tables.append("kernels", {"name": names})
    tables.append("regions", {"annotation": ["step"] * calls, "status": ["ok"] * calls})
    for at, (name, ns) in enumerate(work):
        kind, kernel = ("kernel", names.index(name)) if name in names else (name, -1)
        cells = {"kind": kind, "kernel": kernel, "device": 0, "start_ns": at * 10**7}
        columns = {key: [cell] * calls for key, cell in cells.items()}
        ends = [at * 10**7 + ns] * calls
        tables.append("activities", {**columns, "region": range(calls), "end_ns": ends})
    return Profile(tables)


ALL, ADD = "kernels and copies", ("add", 10_000)


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ((ALL, ADD, ("copy", 100_000)), (ALL, ADD, ("copy", 300_000)), 1),
        ((ALL, ADD), (ALL, ADD, ("memset", 10_000)), 1),
        (("kernels", ADD, ("copy", 100_000)), ("kernels", ADD, ("copy", 300_000)), 0),
        (("kernels", ("copy", 100_000)), ("kernels", ("copy", 300_000)), 1),
        (("kernels", ("copy", 100_000)), (ALL, ("copy", 100_000)), 0),
        (("kernels", ADD), ("kernels", ADD, ADD), 1),
        (("kernels", ADD), ("kernels", ("sum", 30_000)), 1),
        (("kernels", ADD, ("copy", 100_000)), (ALL, ADD, ("copy", 100_000)), 2),
        (("kernels", ADD, ("copy", 100_000)), ("kernels", ("copy", 100_000)), 2),
    ],
)
@pytest.mark.parametrize("options", [[], ["--by-kernel"]])
def test_saved_benchmarks_are_judged_by_the_work_that_they_counted(
    command, old, new, code, options
):
    assert command(benchmark(*old), benchmark(*new), "--fail-above", "5%", *options) == code


def test_a_call_has_a_row_unless_it_is_one_launch():
    single, mixed = benchmark("kernels", ADD), benchmark(ALL, ADD, ("copy", 100_000))
    assert [row.kernel for row in compare_profiles(single, single).rows] == ["add"]
    comparison = compare_profiles(mixed, mixed)
    assert [(row.kernel, row.old) for row in comparison.rows] == [("(whole call)", 110_000), ADD]
    assert comparison.old_total_ns == 20 * 10_000


def test_a_processed_file_is_a_baseline_with_intervals(tmp_path):
    frame = sweep({("a", 1): 1e5}).to_dataframe()
    frame.to_csv(tmp_path / "old.csv", index=False)
    old, new = read_any(tmp_path / "old.csv"), sweep({("a", 1): 1.05e5})
    assert verdicts(old, new) == {"a": "withheld"}
    (row,) = compare_profiles(old, new, force=True).rows
    assert (row.verdict, row.old_count, row.ratio) == ("slower", 20, pytest.approx(1.05))


def test_means_that_are_pooled_by_kernel_are_not_taken_for_runs():
    means = read_any(DATA / "nsight_processed.csv")
    comparison = compare_profiles(means, means, by_kernel=True)
    assert "means are compared" in " ".join(comparison.notes)
    assert math.isnan(comparison.old_total_ns)


def test_a_collectors_column_is_left_out_of_the_matching(tmp_path):
    profile = sweep({("a", 1): 1e5})
    for name, heat in (("old", 40), ("new", 70)):
        frame = profile.raw_dataframe().assign(heat=heat + np.arange(20))
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    old, new = read_any(tmp_path / "old.csv"), read_any(tmp_path / "new.csv")
    assert "--ignore" in " ".join(compare_profiles(old, new).notes)
    assert verdicts(old, new, ignore=["heat"]) == {"a": "same"}


def test_ncus_rounding_widens_the_interval():
    scaled, exact = read_any(DATA / "ncu_scaled_nvtx.csv"), read_any(DATA / "ncu_raw.csv")
    long_kernel = compare_profiles(scaled, exact, margin=0.001).rows[1]
    assert long_kernel.old == 1_350_000
    assert long_kernel.ci95[0] < 1 < long_kernel.ci95[1]


def test_the_function_that_changed_is_named(tmp_path):
    old = read_any(RECORDINGS / "particles.json")
    assert compare_profiles(old, old).functions == []

    # As if `pressure` took twice as long, and the rest as long as before.
    document = json.loads((RECORDINGS / "particles.json").read_text())
    samples, frames = old.tables["samples"], old.tables["frames"]
    frame = old.tables["instructions"]["frame"][samples["instruction"]]
    counts = samples["count"] * np.where(frames["function"][frame] == "pressure", 2, 1)
    document["tables"]["samples"]["count"] = counts.tolist()
    document["tables"]["sampled_kernels"]["duration_ns"][0] *= counts.sum() / samples["count"].sum()
    (tmp_path / "new.json").write_text(json.dumps(document))

    comparison = compare_profiles(old, read_any(tmp_path / "new.json"))
    (change,) = comparison.functions
    assert change.call_path.endswith("pressure")
    assert change.new_ns == pytest.approx(2 * change.old_ns, rel=0.05)
    assert "pressure" in views.as_markdown(comparison)


def test_a_count_is_lower_or_higher():
    old, new = read_any(DATA / "ncu_long.csv"), read_any(DATA / "ncu_long.csv")
    launches = range(12)
    new.tables.append("values", {"activity": launches, "metric": [0] * 12, "value": [1] * 12})
    assert verdicts(old, new, metric="dram__bytes_read.sum") == {"": "lower"}
    with pytest.raises(ValueError, match=r"no metric 'x'.*dram__bytes_read\.sum"):
        compare_profiles(old, new, metric="x")


@pytest.mark.parametrize(
    ("new", "options", "code"),
    [
        (sweep({("a", 1): 1.05e5}), [], 1),
        (sweep({("a", 1): 1.02e5}), [], 0),
        (sweep({("a", 1): 5e4}), [], 0),
        (sweep({("a", 1): 5e4}), ["--higher-is-better"], 1),
        (sweep({("a", 1): math.nan}), [], 1),
        (sweep({("a", 1): 2e5}, runs=1), [], 2),
        (sweep({("b", 1): 1e5}), [], 2),
        (sweep({("a", 1): 1e5}, card="H200"), [], 2),
        (sweep({("a", 1): 1e5}, card="H200"), ["--force"], 0),
    ],
)
def test_fail_above_sets_the_exit_code(command, new, options, code):
    old = sweep({("a", 1): 1e5})
    assert command(old, new, "--fail-above", "3%", *options) == code
    assert command(old, new) == 0


def with_a_setup_kernel(setup_ns):
    profile = recording({("gemm", 1): 1e5})
    profile.tables.append("kernels", {"name": ["setup"]})
    launch = {"kind": ["kernel"], "kernel": [1], "device": [0]}
    profile.tables.append("activities", {**launch, "start_ns": [0], "end_ns": [setup_ns]})
    return profile


@pytest.mark.parametrize(("setup_ns", "code"), [(2_400, 0), (50_000, 2)])
def test_a_kernel_that_ran_once_stops_a_build_only_if_it_matters(command, setup_ns, code):
    old, new = with_a_setup_kernel(2_000), with_a_setup_kernel(setup_ns)
    assert command(old, new, "--fail-above", "3%") == code


def test_a_failed_gate_names_the_worst_row(command, capsys):
    old, new = sweep({("a", 1): 1e5, ("b", 2): 1e5}), sweep({("a", 1): 2e5, ("b", 2): 3e5})
    assert command(old, new, "--fail-above", "3%", "-o", "out.md") == 1
    assert capsys.readouterr().err.endswith("The worst: b, n=2\n")


def test_the_totals_show_a_kernel_that_was_replaced_by_a_slower_one():
    comparison = compare_profiles(recording({("a", 1): 1e5}), recording({("b", 1): 2e5}, runs=30))
    assert "together took 2.000 ms, and now 5.999 ms." in views.as_text(comparison)


def test_by_kernel_is_not_advised_when_it_was_given():
    old, new = recording({("a", 1): 1e5}), recording({("b", 1): 1e5})
    notes = compare_profiles(old, new, by_kernel=True).notes
    assert notes == ["Nothing matches. No kernel is in both."]


def test_numbered_ranges_point_to_by_kernel():
    profile = recording({("a", 1): 1e5}, runs=1)
    profile.tables.append("regions", {"annotation": [f"step {n}" for n in range(9)]})
    launches = {"kind": ["kernel"] * 9, "kernel": [0] * 9, "device": [0] * 9, "region": range(9)}
    profile.tables.append("activities", {**launches, "start_ns": [0] * 9, "end_ns": [10**5] * 9})
    assert "--by-kernel" in compare_profiles(profile, profile).notes[0]
    assert verdicts(profile, profile, by_kernel=True) == {"": "same"}


@pytest.mark.parametrize("text", ["0.03", "-1%", "nan%", "%"])
def test_a_threshold_must_be_a_percentage(text, capsys):
    with pytest.raises(SystemExit):
        main(["compare", "a", "b", f"--fail-above={text}"])
    assert "such as 3%" in capsys.readouterr().err


def test_json_is_strict_and_complete(command):
    command(sweep({("a", 1): 1e5}), sweep({("a", 1): 2e5, ("b", 1): 1e5}), "-o", "out.json")
    slower, added = json.loads(Path("out.json").read_text(), parse_constant=pytest.fail)["rows"]
    assert slower["ci95"] == pytest.approx([2, 2], rel=0.01)
    assert (added["verdict"], added["old"], added["ci95"]) == ("added", None, None)


def test_the_suffix_html_gives_a_page(command):
    pytest.importorskip("plotly")
    assert command(sweep({("a", 1): 1e5}), sweep({("a", 1): 2e5}), "-o", "out.html") == 0
    page = Path("out.html").read_text()
    assert page.lower().startswith("<!doctype html>")
    assert "n=1 is slower" in page


def test_names_stay_text(command, capsys):
    profile = sweep({("`a|<b>\x1b[2J\n", 1): 1e5})
    command(profile, profile)
    assert "`a|<b>\\x1b[2J\\n  n=1" in capsys.readouterr().out
    command(profile, profile, "-o", "out.md")
    assert "\n| `` `a\\|<b>\\x1b[2J\\n `` | `n=1` |" in Path("out.md").read_text()


def test_results_and_paths_are_compared_from_python(tmp_path):
    sweep({("a", 1): 1e5}).save(tmp_path / "old.json")
    new = sweep({("a", 1): 2e5})
    result = compare_profiles(tmp_path / "old.json", new, fail_above=0.03)
    assert (result.outcome, result.profile) == ("regressed", new)
    assert result.reason.endswith("The worst: a, n=1")
    assert result.to_dataframe()["verdict"].tolist() == ["slower"]
    assert "1 slower" in str(result)
    result.save(tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["rows"][0]["verdict"] == "slower"
    with pytest.raises(ValueError, match="is an input too"):
        result.save(tmp_path / "old.json")
    pytest.importorskip("plotly")
    result.report(tmp_path / "out.html")
    assert "n=1 is slower" in (tmp_path / "out.html").read_text()


def test_what_python_cannot_compare_is_refused():
    profile = sweep({("a", 1): 1e5})
    with pytest.raises(TypeError, match=r"use kernelscope\.compare"):
        compare_profiles(profile, lambda: None)
    with pytest.raises(ValueError, match=r"such as 0\.03"):
        compare_profiles(profile, profile, margin=-1)


def test_an_input_is_never_written_over(command, capsys):
    profile = sweep({("a", 1): 1e5})
    assert command(profile, profile, "-o", "./old.json") == 2
    assert "is an input too" in capsys.readouterr().err
    assert read_any("old.json").parameters == ["n"]


def test_people_get_short_names_and_programs_the_full_ones():
    names = [
        *(f"elementwise_kernel<4, MulFunctor<{kind}> >(int)" for kind in ("float", "double")),
        "my_elementwise_kernel<FillFunctor<int> >(int)",
        "map<A>",
        f"map<{'B' * 2000}>",
    ]
    profile = recording({(name, 1): 1000 for name in names})
    result = compare_profiles(profile, profile)
    assert [line.rpartition("  ")[2] for line in str(result).splitlines()[4:9]] == [
        "elementwise_kernel<MulFunctor> <<<1, 1>>>",
        "elementwise_kernel<MulFunctor> <<<1, 1>>> (2)",
        "my_elementwise_kernel<FillFunctor>",
        "map<A> <<<1, 1>>>",
        f"map<{'B' * 89}...{'B' * 23}> <<<1, 1>>>",
    ]
    full = [f"{name} <<<1, 1>>>" for name in names]
    full[2] = "my_elementwise_kernel"
    assert result.to_dataframe().kernel.tolist() == full
    assert [row["kernel"] for row in result.to_dict()["rows"]] == full
