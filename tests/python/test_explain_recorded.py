"""What the rules make of real kernels' code, on the recorded profiles of benchmarks/flaws."""

import math
import random
import shutil
from pathlib import Path

import pytest

import kernelscope
from kernelscope._native.profile import Tables, table_names

FLAWS = Path(__file__).parents[2] / "benchmarks/flaws"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    for archive in FLAWS.glob("*.tar.xz"):
        shutil.unpack_archive(archive, folder)
    return lambda pair, side="flawed": kernelscope.load(
        next(folder.glob(f"*/{pair}/{side}.explained.json"))
    )


def gains(profile):
    found = profile.explain().findings().query("Speedup >= 1")
    return dict(zip(found.Rule, found.Speedup, strict=True))


def real_gain(recorded, pair):
    flawed, mended = (recorded(pair, side).hotspots().kernels() for side in ("flawed", "mended"))
    return flawed.DurationNs.sum() / mended.DurationNs.sum()


def without_counters(profile):
    """As a graph's kernel is measured."""
    tables, names = Tables(), profile.tables["metrics"]["name"]
    for name in table_names():
        columns = profile.tables[name]
        if name == "values":
            is_time = names[columns["metric"]] == "gpu__time_duration.sum"
            columns = {column: cells[is_time] for column, cells in columns.items()}
        tables.append(name, columns)
    return kernelscope.Profile(tables)


@pytest.mark.parametrize("pair", ["tiny_blocks", "four_lists"])
def test_a_chain_of_loads_is_promised_no_overlap(recorded, pair):
    assert gains(recorded(pair, "mended")) == {}


def test_chains_that_are_followed_in_turn_can_overlap(recorded):
    found = recorded("four_lists").explain().findings().iloc[0]
    assert found.Speedup > 1.5 and "gives the next one's address" in found.Evidence
    assert "Follow them together" in found.Advice


def test_the_loads_in_flight_are_counted(recorded):
    assert "with 1 in flight" in str(recorded("running_sums").explain())
    assert "memory-latency" not in gains(recorded("running_sums", "mended"))


@pytest.mark.parametrize("pair", ["serial_scan", "transpose", "spare_shared"])
def test_a_barrier_behind_loads_is_no_imbalance(recorded, pair):
    assert gains(recorded(pair, "mended")).get("barrier-imbalance", 1) == 1


def test_a_grid_that_reaches_every_sm_comes_after_a_serial_loop(recorded):
    assert [*gains(recorded("running_sums"))][:2] == ["memory-latency", "small-grid"]


@pytest.mark.parametrize("pair", ["deposit_charge", "deposits", "sorted_runs", "grand_total"])
def test_loads_that_queue_behind_atomics_are_their_cost(recorded, pair):
    assert list(gains(recorded(pair))) == ["atomics"] and gains(recorded(pair))["atomics"] > 5


def test_contiguous_atomics_are_a_flaw_only_if_they_return_to_their_addresses(recorded):
    (rule, speedup), *_ = gains(recorded("feature_totals")).items()
    assert rule == "atomics" and speedup == pytest.approx(
        real_gain(recorded, "feature_totals"), 0.2
    )
    assert "atomics" not in gains(recorded("relu_gradient"))


def test_coalescing_spares_l2_its_requests_only_if_the_waste_reaches_it(recorded):
    assert gains(recorded("embedding_bags"))["uncoalesced"] > 3
    assert gains(recorded("triples"))["uncoalesced"] == 1


@pytest.mark.parametrize(
    "pair", ["own_tables", "two_kinds", "oscillator", "sines", "swapped_axes", "one_warp_fills"]
)
def test_instruction_counts_stand_in_for_a_graphs_missing_counters(recorded, pair):
    rule, *_ = gains(recorded(pair))
    speedup = real_gain(recorded, pair)
    in_graph = without_counters(recorded(pair))
    assert next(iter(gains(in_graph))) == rule
    assert 1 / gains(in_graph)[rule] == pytest.approx(1 / speedup, abs=0.15)
    assert "estimated from instruction counts" in str(in_graph.explain())


def test_a_recorded_graphs_kernel_is_promised_a_gain():
    found = gains(kernelscope.load(Path(__file__).parents[1] / "data/explained/graph.json"))
    assert list(found) == ["uncoalesced"] and found["uncoalesced"] > 2


def test_counts_give_no_gain_where_tensor_cores_work(recorded):
    found = without_counters(recorded("crowded_tile")).explain().findings().iloc[0]
    assert found.Rule == "local-memory" and math.isnan(found.Speedup)


def test_the_costly_built_in_functions_are_named(recorded):
    profile = recorded("summed_forces")
    functions = profile.hotspots().functions(builtins=True).set_index("Function").BlamedPct
    share = functions["wp.atomic_add"]
    assert f"built-in functions: wp.atomic_add {share:.0f}%." in str(profile.explain())
    assert "built-in" not in str(recorded("transpose").explain())


def damaged(tables, chance):
    """With a tenth of the code's digits changed, and branches from anywhere to anywhere."""
    copy = Tables()
    for name in table_names():
        columns = {column: list(cells) for column, cells in tables[name].items()}
        if name == "routines":
            columns["code"] = [
                "".join(
                    chance.choice([digit] * 9 + [f"{chance.randrange(16):x}"]) for digit in code
                )
                for code in columns["code"]
            ]
        if name == "instructions":
            rows = range(len(columns["target"]))
            for row in chance.sample(rows, 8):
                columns["control"][row], columns["target"][row] = "branch", chance.choice(rows)
        copy.append(name, columns)
    return kernelscope.Profile(copy)


@pytest.mark.parametrize("pair", ["four_lists", "tree_sums", "small_matrix", "swapped_peaks"])
def test_any_code_gives_ordered_findings(recorded, pair):
    chance, tables = random.Random(pair), recorded(pair).tables
    for _ in range(20):
        found = damaged(tables, chance).explain().findings().query("Speedup >= 1")
        assert found.Speedup.is_monotonic_decreasing
        assert (found.SpeedupLow <= found.Speedup).all()
        assert (found.Speedup <= found.SpeedupHigh * 1.000001).all()
