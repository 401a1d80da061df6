"""tests/data/version2 was recorded on an H200. Those files never change, and must always open."""

import json
from pathlib import Path

import pytest

import kernelscope
from kernelscope._native.merge import to_json
from kernelscope._native.totals import By, totals
from kernelscope.comparison import compare_profiles
from kernelscope.formats import read_any

FOLDER = Path(__file__).parents[1] / "data/version2"
NAMESAKES = FOLDER / "namesakes.json"


@pytest.mark.parametrize("name", ["namesakes", "program", "explained"])
def test_every_cell_is_kept(name):
    stored = json.loads((FOLDER / f"{name}.json").read_text())
    again = json.loads(to_json(kernelscope.load(FOLDER / f"{name}.json").tables))["tables"]
    assert stored["version"] == 2
    assert {
        table: {column: again[table][column] for column in columns}
        for table, columns in stored["tables"].items()
    } == stored["tables"]


def test_a_program_keeps_its_sites_copies_and_series():
    profile = kernelscope.load(FOLDER / "program.json")
    assert set(profile.samples().Line) == {3, 6} and len(profile.series()) > 0
    copies = profile.copies().query("Kind == 'host to device'")
    assert copies[["Bytes", "Pageable"]].values.tolist() == [[64 << 20, True]] * 3


def test_an_explanation_keeps_its_finding():
    assert kernelscope.load(FOLDER / "explained.json").findings().Rule[0] == "uncoalesced"


def test_it_marks_what_the_writer_marks():
    again = json.loads(to_json(kernelscope.load(NAMESAKES).tables))
    assert again["optional"] == json.loads(NAMESAKES.read_text())["optional"] == ["kernels.code"]


def test_two_specialisations_of_a_triton_kernel_stay_apart():
    groups, _ = totals(kernelscope.load(NAMESAKES).tables, By.KERNEL)
    assert groups["label"].tolist() == ["laps#155547", "laps#fda619"]
    assert (groups["median_ns"] / 1000).round().tolist() == [204, 22]


def test_they_have_a_row_each_in_the_frame_and_still_match_from_its_csv_file(tmp_path):
    profile = kernelscope.load(NAMESAKES)
    means_us = profile.to_dataframe().set_index("Kernel")["AvgValue"] / 1000
    assert means_us.round().to_dict() == {"laps#fda619": 22, "laps#155547": 204}
    profile.raw_dataframe().to_csv(tmp_path / "raw.csv", index=False)
    rows = compare_profiles(read_any(tmp_path / "raw.csv"), profile, force=True).rows
    assert {row.ratio for row in rows} == {1}
