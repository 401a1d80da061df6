"""tests/data/version1 was recorded on an H200. Those files never change, and must always open."""

import json
from pathlib import Path

import pytest

import kernelscope
from kernelscope._native.merge import merge, to_json

DATA = Path(__file__).parents[1] / "data/version1"


@pytest.mark.parametrize("name", sorted(path.name for path in DATA.iterdir()))
def test_every_cell_is_kept(name):
    stored = json.loads((DATA / name).read_text())["tables"]
    again = json.loads(to_json(kernelscope.load(DATA / name).tables))["tables"]
    assert {
        table: {column: again[table][column] for column in columns}
        for table, columns in stored.items()
    } == stored


def test_the_sweep_gives_what_it_gave_on_the_gpu():
    frame = kernelscope.load(DATA / "sweep.json").to_dataframe()
    times = frame[frame["Metric"] == "gpu__time_duration.sum"]
    assert times["MinValue"].tolist()[:4] == [17536, 75936, 3808, 9216]
    assert times["AvgValue"].round(4).tolist()[:4] == [1, 1, 0.2202, 0.1257]
    assert times["NumRuns"].tolist() == [5, 5, 5, 5, 0, 0]
    assert set(frame["block"]) == {(32, 8)}
    assert set(frame["library"]) == {"demo"}
    assert set(frame.loc[frame["Metric"] == "Read", "Unit"]) == {"GB/s"}


def test_the_hotspots_keep_their_source():
    hottest = kernelscope.load(DATA / "hotspots.json").hotspots().lines().iloc[0]
    assert (hottest["Function"], hottest["Line"]) == ("transpose_by_tile", 21)
    assert "tile[threadIdx.x][threadIdx.y + row]" in hottest["Source"]


def test_merged_hotspots_give_each_kernel_its_own_tree():
    one, both = (kernelscope.load(DATA / "hotspots.json") for _ in range(2))
    merge(both.tables, one.tables)
    shares = one.hotspots().functions()["TotalPct"].tolist()
    assert both.hotspots().functions()["TotalPct"].tolist() == pytest.approx(shares * 2)


def test_instruction_counts_name_the_conflicting_load():
    lines = kernelscope.load(DATA / "instruction_counts.json").hotspots().lines()
    assert lines.query("BankConflicts > 0")[["Line", "BankConflicts"]].values.tolist() == [
        [21, 31 * 2048 * 2048 // 32]
    ]


def test_a_program_keeps_its_launches_in_their_ranges():
    launches = kernelscope.load(DATA / "program.json").samples()
    assert launches.value_counts(["Annotation", "Kernel"]).to_dict() == {
        ("outer/inner", "spin"): 10,
        ("outer", "add_one"): 10,
        ("first", "node"): 2,
        ("second", "node"): 4,
    }
