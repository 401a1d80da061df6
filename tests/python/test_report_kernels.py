"""What the report says of each kernel: findings, figures and SASS, and two profiles of it."""

import re
from collections import Counter
from pathlib import Path

import pytest

import kernelscope
import reports
from explaining import LOADS, op, profile
from kernelscope._native.nvdisasm import find_nvdisasm
from kernelscope.comparison import compare_profiles
from kernelscope.comparison.page import comparison_page
from kernelscope.reporting import inspection
from kernelscope.reporting.profile import describe_profile, profile_page
from kernelscope.reporting.sections import machine_code
from reports import edited, widgets

ROOT = Path(__file__).parents[2]
needs_nvdisasm = pytest.mark.skipif(find_nvdisasm() is None, reason="needs nvdisasm")


@pytest.fixture
def without_nvdisasm(monkeypatch):
    monkeypatch.setattr(inspection, "find_nvdisasm", lambda: None)


def shown(measured):
    """The kernels of the explanation, and those of the hotspots."""
    sections = widgets(profile_page(measured.tables))
    return [sections.get(name, [{}])[0].get("kernels") for name in ("explanation", "hotspots")]


def figures(kernel, group):
    return {name: figure for name, figure, _, _ in kernel["panels"][group]["rows"]}


def conflicted(passes=32, **options):
    load = op("LDS", 7, passes=(passes, 1), short_scoreboard=900)
    return profile(load, op("FADD", 8, selected=100), **{"l1": 90} | options)


@pytest.mark.usefixtures("without_nvdisasm")
@pytest.mark.parametrize("make", [conflicted, reports.limits, reports.particles])
def test_each_finding_reads_as_in_the_text(make):
    text = str(make().explain())
    kernels, _ = shown(make())
    found = [finding for kernel in kernels[:8] for finding in kernel["findings"]]
    assert len(found) == len(re.findall(r"^\d+\. ", text, re.MULTILINE)) > 0
    for one in found:
        gain, place, evidence = (re.escape(one[key]) for key in ("gain", "place", "evidence"))
        assert re.search(rf"{gain} +{place} *{evidence}\n +{re.escape(one['advice'])}", text)


def test_the_best_fix_leads_the_page_and_the_terminal_runs_no_nvdisasm(monkeypatch):
    monkeypatch.delattr(inspection, "find_nvdisasm")
    (first, _), *_ = describe_profile(conflicted().tables).findings()
    assert re.fullmatch(r"About [\d.]+x \([\d.]+ to [\d.]+\) at k.cu:7 in step", first.headline)
    assert (first.topic, first.link) == ("Bank conflicts", "0 bank-conflicts")


def test_an_explanation_of_times_alone_has_its_findings(tmp_path):
    timed = profile(blocks=3, counters=False)
    assert shown(timed) == [None, None]
    timed.explain().report(tmp_path / "r.html")
    (kernel,) = widgets((tmp_path / "r.html").read_text())["explanation"][0]["kernels"]
    assert [(one["rule"], one["gain"]) for one in kernel["findings"]] == [
        ("small-grid", "Gain unknown")
    ]
    assert "Without counters" in kernel["notes"][-1] and list(kernel["panels"]) == ["launch"]


@pytest.mark.usefixtures("without_nvdisasm")
def test_kernels_have_the_same_number_in_both_sections():
    phases = kernelscope.load(reports.DATA / "hotspots/phases.json")
    explained, sampled = ({one["subject"]: one["title"] for one in own} for own in shown(phases))
    assert len(sampled) == 5 and sampled.items() <= explained.items()


@pytest.mark.usefixtures("without_nvdisasm")
def test_explain_measures_the_memory_hierarchy(gpu):
    counters = dict.fromkeys(LOADS.values(), 10) | {
        "l1tex__t_sector_hit_rate.pct": 25,
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": 1 << 15,
        "lts__t_bytes.sum": 3 << 20,
        "lts__t_sector_hit_rate.pct": 75,
        "dram__bytes.sum.per_second": 2e11,
    }
    explained = kernelscope.explain(lambda: gpu.launch("k", 500_000, grid=999, counters=counters))
    (kernel,), _ = shown(explained.profile)
    assert figures(kernel, "L1").items() >= {"Hit rate": "25.0%", "Global loads": "1 MiB"}.items()
    assert figures(kernel, "L2").items() >= {"Hit rate": "75.0%", "Traffic": "3 MiB"}.items()
    assert figures(kernel, "DRAM")["Bandwidth"] == "200 GB/s"


@pytest.mark.usefixtures("without_nvdisasm")
def test_the_scarcest_resource_limits_occupancy_unless_it_is_full():
    (kernel,), _ = shown(conflicted(occupancy=25, by_warps=8, by_registers=2))
    limits = [row[:2] for row in kernel["panels"]["occupancy"]["rows"] if row[3]]
    assert limits == [["Registers allow", "2 blocks"]]
    (kernel,), _ = shown(conflicted(occupancy=100, by_warps=8, by_registers=8))
    assert not any(is_limit for *_, is_limit in kernel["panels"]["occupancy"]["rows"])


@pytest.mark.usefixtures("without_nvdisasm")
def test_what_was_not_measured_has_no_panel():
    (kernel,), _ = shown(conflicted())
    assert list(kernel["panels"]) == ["units", "states", "launch"]
    assert figures(kernel, "states") == {
        "waiting on shared memory or special math": "90.0%",
        "issuing instructions": "10.0%",
    }


@needs_nvdisasm
def test_the_sass_and_the_opcode_mix_are_those_of_the_instructions():
    counted = kernelscope.load(reports.DATA / "version1/instruction_counts.json")
    frame = counted.hotspots().instructions()
    (kernel,), (tree,) = shown(counted)
    assert [one["sass"] for one in tree["code"]] == list(frame.Sass)
    blamed = [one.get("blamed", 0) for one in tree["code"]]
    assert blamed == pytest.approx(list(frame.BlamedPct), abs=1e-3)
    mix = Counter()
    for row in frame.itertuples():
        mix[re.match(r"(@\S+ )?(\w+)", row.Sass)[2]] += row.InstructionsExecuted
    shares = figures(kernel, "counted")
    assert shares.pop("other") and len(shares) == 10
    assert shares == {name: f"{100 * mix[name] / mix.total():.1f}%" for name in shares}
    stores = [at for at, one in enumerate(tree["code"]) if one["sass"].startswith("STG")]
    causes = [tree["code"][at + tree["code"][at]["waits"]]["sass"][:3] for at in stores]
    assert causes == ["LDS"] * 4


@needs_nvdisasm
def test_a_long_kernel_keeps_the_code_around_its_hottest_instruction(monkeypatch):
    monkeypatch.setattr(machine_code, "_SPARE_BYTES", 0)
    _, (tree,) = shown(reports.particles())
    assert f"Of its 112 instructions, {len(tree['code'])} around" in tree["notes"][-1]
    hottest = max(tree["code"], key=lambda one: one.get("blamed", 0))
    assert hottest["sass"].startswith("LDG")
    assert {hottest["at"] - 4, hottest["at"] + 4} <= {one["at"] for one in tree["code"]}


@pytest.mark.usefixtures("without_nvdisasm")
def test_without_nvdisasm_the_extra_is_offered():
    (kernel,), (tree,) = shown(reports.particles())
    assert not tree["code"] and "sampled" not in kernel["panels"]
    extra = re.search(r"pip install 'kernelscope\[(\w+)\]'", tree["notes"][-1])[1]
    assert f'\n{extra} = ["nvidia-cuda-nvdisasm"]' in (ROOT / "pyproject.toml").read_text()


def test_each_state_has_a_colour_of_its_own():
    states = (ROOT / "src/analysis/hotspots/stalls.c").read_text()
    words = set(re.findall(r'\{"\w+", "(.+)"\}', states))
    script = (ROOT / "python/kernelscope/reporting/assets/stalls.js").read_text()
    colours = dict(re.findall(r'"(.+)": "(#\w+)"', script))
    assert words - colours.keys() == {"other hardware stalls", "state unknown"}
    assert len(set(colours.values())) == len(colours) == len(words) - 2


@pytest.mark.usefixtures("without_nvdisasm")
def test_a_cupy_source_has_a_readable_name():
    def renamed(_):
        return f"{'3fa9c2d1' * 5}.cubin.cu"

    measured = edited(reports.particles(), frames__file=renamed, sources__path=renamed)
    page = profile_page(measured.tables)
    assert "cupy_3fa9c2.cu:43 takes 68.4%" in page and "3fa9c2d1" not in page
    assert "sum += positions" in page
    for text in map(str, (measured.hotspots(), measured.explain())):
        assert "cupy_3fa9c2.cu:60" in text and "3fa9c2d1" not in text


def changes(old, new):
    page = comparison_page(compare_profiles(old, new))
    (pair,) = widgets(page)["pairs"][0]["pairs"]
    sides = (pair[side]["findings"] for side in ("old", "new"))
    return page, [{one["rule"]: one["change"] for one in own} for own in sides]


@pytest.mark.usefixtures("without_nvdisasm")
def test_a_comparison_has_the_findings_that_went_and_came():
    page, (old, new) = changes(conflicted(blocks=40), conflicted(1, blocks=40, name="mended", l1=5))
    assert old == {"bank-conflicts": "went", "small-grid": "in both"}
    assert new == {"small-grid": "in both"} and "bank-conflicts in mended" in page
    _, (_, new) = changes(conflicted(1, l1=5), conflicted())
    assert new == {"bank-conflicts": "came"}


@pytest.mark.usefixtures("without_nvdisasm")
def test_a_finding_has_not_gone_if_it_was_not_looked_for():
    page, (old, new) = changes(conflicted(), conflicted(counted=False))
    assert (old, new.get("bank-conflicts")) == ({"bank-conflicts": "only here"}, None)
    assert "measured differently" in page and "A finding went" not in page


def test_kernels_are_paired_by_name_and_region():
    other = edited(reports.limits(), kernels__name=lambda name: name.replace("chase", "walk"))
    pairs = widgets(comparison_page(compare_profiles(reports.limits(), other)))["pairs"][0]["pairs"]
    titles = {one["title"] for one in shown(reports.limits())[0] if one["title"][:5] != "chase"}
    assert {pair["old"]["title"] for pair in pairs} == titles
    assert all(pair["old"]["title"] == pair["new"]["title"] for pair in pairs)
