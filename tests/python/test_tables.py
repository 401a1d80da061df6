import math

import pytest

from kernelscope._native.profile import Tables, table_names
from kernelscope.exceptions import FormatError


def test_columns_of_each_type_come_back():
    tables = Tables()
    tables.append("regions", {"annotation": ["é", "b", "é"], "run": [0, 1, 2**62]})
    tables.append("metrics", {"name": ["m"]})
    tables.append("results", {"region": [2, 0], "metric": [0, 0], "value": [1.5, math.nan]})

    assert tables["regions"]["annotation"].tolist() == ["é", "b", "é"]
    assert tables["regions"]["run"].tolist() == [0, 1, 2**62]
    assert tables["results"]["value"].tolist() == pytest.approx([1.5, math.nan], nan_ok=True)


def test_a_new_profile_has_every_table_empty():
    tables = Tables()
    assert "activities" in table_names()
    assert {len(cells) for name in table_names() for cells in tables[name].values()} == {0}


def test_a_dangling_reference_is_refused():
    with pytest.raises(FormatError, match="row 3 of 'configs'"):
        Tables().append("regions", {"config": [3]})


@pytest.mark.parametrize("repeats", [1, 2])
def test_texts_that_c_cannot_hold_are_spelt_out_and_stay_in_their_rows(repeats):
    tables = Tables()
    tables.append("configs", {"label": []})
    tables.append("configs", {"label": ["", "a\0b", "\udcff", "\u884c", "z"] * repeats})
    assert (
        tables["configs"]["label"].tolist() == ["", "a\\x00b", "\\udcff", "\u884c", "z"] * repeats
    )
