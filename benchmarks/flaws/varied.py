"""Pairs in many more forms, on which the rules were worked out or tried."""

from dataclasses import replace

import applications
import models
from corpus import FOUR_WAVES, ONE_WAVE, SMS, WAVE, N, T, cuda, mapping, product, triton
from pairs import KERNELS, Array, Shape

H = N // 2
UNLIKE = float("inf")  # the tolerance of sides that lay out or share out their data differently


def counts(length: int = 1) -> Array:
    return Array(length, "int32")


# fmt: off
BY_RULE = {
    "uncoalesced": [
        cuda("direct_flip", Shape(N // 1024), **mapping(N), width=8192),
        cuda("thread_rows", Shape(256), Shape(256 * 32), a=Array(N), x=Array(1024),
             out=Array(65536), width=1024, tolerance=1e-4),
        cuda("rows_first", Shape(4096), **product(1024, 256, "float32", "float32")),
        cuda("two_fields", Shape(H // 2 // 256), x=Array(2 * N), out=Array(H // 2),
             tolerance=UNLIKE),
        cuda("own_stretches", Shape(H // 32 // 256), **mapping(H)),
        triton("column_peaks", Shape(16384, 128), Shape(512, 128), x=Array(H), out=Array(16384),
               width=16384),
        cuda("scalar_rows", Shape(4096), Shape(4096 * 32), columns=Array(H, "int32", below=32),
             a=Array(H), x=Array(32), out=Array(H // 32), tolerance=1e-4),
        cuda("triples", Shape(N // 512), x=Array(3 * H), out=Array(N // 512), hidden=True),
        cuda("tall_blocks", Shape(H // 256), x=Array(N), out=Array(H)),
        cuda("scale_channels", Shape(H // 64 // 256), x=Array(H), gains=Array(64), out=Array(H)),
        cuda("weave_planes", Shape(H // 1024), **mapping(H), count=H // 8),
    ],
    "bank-conflicts": [
        cuda("turned_tile", Shape(1024, 1024), **product(1024, 512, "float32", "float32")),
        cuda("private_bins", Shape(6 * SMS), x=Array(H, "int32", below=1 << 20),
             out=counts(6 * SMS * 256), count=H // 4),
        cuda("bare_operands", Shape(1024), **product(2048, 2048, "float16", "float32")),
        cuda("staged_runs", Shape(H // 4096), **mapping(H)),
        cuda("butterflies", FOUR_WAVES, **mapping(T), steps=128),
        cuda("one_column", FOUR_WAVES, **mapping(T), steps=4096, hidden=True),
        cuda("smooth_rows", Shape(2 * T // 512, 128), **mapping(T // 2), steps=8),
        cuda("real_parts", Shape(N // 2048), x=Array(N // 4 + 256), out=Array(N // 8)),
    ],
    "local-memory": [
        cuda("best_eight", FOUR_WAVES, x=Array(H), out=Array(T), count=H),
        cuda("small_matrix", FOUR_WAVES, **mapping(T), given=6, steps=16),
        cuda("passed_state", FOUR_WAVES, **mapping(T), steps=64),
        cuda("copied_table", FOUR_WAVES, **mapping(H), count=H),
        triton("long_softmax", Shape(1024, 64), Shape(1024, 512), **mapping(H)),
        cuda("rolled_median", Shape(H // 1024), x=Array(H), out=Array(H // 4)),
        cuda("bezier_points", Shape(4 * T // 256), **mapping(4 * T), given=20),
    ],
    "atomics": [
        cuda("shared_total", Shape(H // 4096), x=Array(H // 4), out=Array(H // 4096)),
        cuda("tickets", Shape(H // 1024), x=Array(H), out=counts()),
        cuda("swapped_peaks", Shape(4096), x=Array(T), out=counts(256)),
        cuda("sorted_runs", FOUR_WAVES, x=Array(H), out=Array(H // 64), count=H),
        cuda("class_sums", ONE_WAVE, x=Array(H), out=Array(16 * WAVE), count=H, tolerance=1e-4),
        triton("every_square", Shape(4096, 128), x=Array(4096 * 1024), out=Array(1024),
               tolerance=1e-4),
        cuda("crowded_bins", ONE_WAVE, x=Array(H, "int32", below=512), out=counts(4 * WAVE),
             count=H // 4),
        cuda("deposits", Shape(H // 1024), x=Array(H // 4), out=Array(H // 128 + 4)),
        cuda("weigh_hits", FOUR_WAVES, x=Array(T), out=Array(1024), steps=32, tolerance=1e-3),
        cuda("feature_totals", Shape(N // 8192), x=Array(N), out=Array(4096), tolerance=1e-3),
    ],
    "narrow-loads": [
        cuda("single_floats", Shape(N // 256), Shape(N // 1024), **mapping(N)),
        cuda("four_channels", Shape(H // 1024), **mapping(4 * H, "uint8", below=256)),
        cuda("count_newlines", ONE_WAVE, x=Array(4 * N, "uint8", below=256), out=counts(),
             count=4 * N),
        cuda("cached_halves", ONE_WAVE, x=Array(4096 * 1024, "float16"), out=Array(T // 4),
             steps=32, tolerance=1e-4),
        triton("short_blocks", Shape(N // 256), Shape(N // 2048), **mapping(N, "float16")),
        cuda("loose_records", Shape(N // 1024), **mapping(N)),
        cuda("looped_floats", FOUR_WAVES, **mapping(N), count=N),
        cuda("early_halves", FOUR_WAVES, x=Array(8 * T, "float16"), out=Array(T), steps=4096,
             hidden=True),
        cuda("single_scans", Shape(H // 1024, 1024), Shape(H // 1024), **mapping(H),
             tolerance=1e-3),
        cuda("frame_changes", FOUR_WAVES, x=Array(4 * N, "uint8", below=256),
             out=Array(2 * N, "uint8"), count=2 * N),
    ],
    "memory-latency": [
        cuda("bag_of_rows", ONE_WAVE, rows=Array(8 * WAVE * 256, "int32", below=N // 32),
             x=Array(N), out=Array(T // 4), steps=256),
        cuda("tile_by_tile", Shape(SMS, 1024), x=Array(N), out=Array(SMS * 1024), steps=256),
        cuda("first_above", Shape(4 * SMS), x=Array(N), out=counts(SMS * 1024), steps=384),
        cuda("summed_in_place", Shape(4 * SMS), x=Array(N), out=Array(SMS * 1024), steps=384),
        triton("one_stage", Shape(1024), **product(4096, 2048, "float16", "float32")),
        cuda("four_searches", Shape(4 * SMS), x=Array(N), out=counts(SMS * 1024), count=N),
        cuda("row_peaks", Shape(SMS), x=Array(N), out=Array(SMS * 256), width=15360),
        cuda("many_peaks", ONE_WAVE, x=Array(N), out=Array(T // 4), count=N // 4, hidden=True),
        cuda("probe_table", Shape(4 * SMS), keys=Array(16 * T, "int32", below=1 << 20),
             slots=Array(1 << 20, "int32", below=99), out=counts(T // 8), count=16 * T),
    ],
    "divergence": [
        cuda("four_materials", FOUR_WAVES, **mapping(T), steps=128),
        cuda("spread_tree", Shape(H // 1024), x=Array(H // 4), out=Array(H // 1024),
             tolerance=1e-2),
        cuda("long_lists", FOUR_WAVES, **mapping(T), steps=32),
        cuda("rejections", FOUR_WAVES, out=Array(T), count=32),
        cuda("uneven_calls", FOUR_WAVES, **mapping(T), steps=1024),
        cuda("three_walls", FOUR_WAVES, **mapping(T), steps=1024, tolerance=UNLIKE),
        cuda("march_rays", FOUR_WAVES, **mapping(T), steps=64, tolerance=UNLIKE),
    ],
    "fp64": [
        cuda("plain_constants", FOUR_WAVES, **mapping(T), steps=512),
        cuda("double_roots", FOUR_WAVES, **mapping(T), steps=192),
        cuda("option_prices", Shape(H // 256), **mapping(H), tolerance=1e-4),
        cuda("double_state", FOUR_WAVES, **mapping(T), steps=1024, tolerance=1e-3),
        triton("wide_decay", Shape(4 * WAVE, 128), **mapping(4 * T), steps=48),
        cuda("double_sum", ONE_WAVE, x=Array(N), out=Array(T // 4), count=N // 4, hidden=True),
        cuda("double_angles", FOUR_WAVES, **mapping(T), steps=96, tolerance=1e-4),
        cuda("heat_step", Shape(H // 256), x=Array(H + 32768), out=Array(H)),
    ],
    "slow-math": [
        cuda("split_index", FOUR_WAVES, **mapping(H, "float16"), given=48, count=H),
        cuda("given_modulus", FOUR_WAVES, out=counts(T), given=1 << 30, steps=128),
        cuda("gamma_curve", Shape(N // 2048), **mapping(N, "float16"), tolerance=2e-3),
        cuda("soft_steps", FOUR_WAVES, **mapping(T), steps=256, tolerance=1e-3),
        cuda("exact_pulls", FOUR_WAVES, x=Array(4 * T), out=Array(T), count=256),
        triton("library_waves", Shape(4 * WAVE, 128), **mapping(4 * T), steps=32, tolerance=1e-3),
        cuda("given_ring", FOUR_WAVES, **mapping(T), given=256, steps=512),
        cuda("exact_gates", FOUR_WAVES, **mapping(T), steps=256, tolerance=2e-2),
        cuda("exact_sigmoids", FOUR_WAVES, **mapping(T), steps=256),
        cuda("one_logarithm", FOUR_WAVES, **mapping(T), steps=4096, hidden=True),
        cuda("cubic_gelu", Shape(N // 2048), x=Array(N, "float16"), out=Array(N, "float16"),
             tolerance=1e-2),
        cuda("lennard_jones", FOUR_WAVES, **mapping(T), steps=512),
    ],
    "no-tensor-cores": [
        cuda("naive_product", Shape(16384), Shape(1024),
             **product(2048, 512, "float16", "float32"), tolerance=1e-3),
        cuda("textbook_product", Shape(16384), Shape(1024),
             **product(2048, 512, "float16", "float32"), tolerance=1e-3),
        triton("summed_outer", Shape(1024, 128), **product(2048, 1024, "float16", "float32"),
               tolerance=1e-3),
    ],
    "barrier-imbalance": [
        cuda("sloped_work", Shape(WAVE, 1024), **mapping(T), steps=16, tolerance=UNLIKE),
        cuda("lone_summer", Shape(H // 256), **mapping(H)),
        cuda("lone_fetcher", Shape(H // 2048, 1024), **mapping(H // 2)),
        cuda("tall_tree", Shape(WAVE, 1024), **mapping(T), steps=32),
        triton("sum_each_lap", Shape(WAVE, 1024), x=Array(T), out=Array(WAVE), steps=256,
               tolerance=1e-4),
        cuda("two_phases", Shape(2 * SMS), **mapping(T), steps=8192),
        cuda("one_long_list", Shape(WAVE, 1024), x=Array(N), out=Array(T), steps=32,
             tolerance=1e-4),
        cuda("shared_weights", Shape(8 * SMS, 1024), **mapping(T), steps=32),
    ],
    "sm-imbalance": [
        cuda("costly_last", FOUR_WAVES, **mapping(T), steps=4096),
        cuda("empty_shares", Shape(SMS, 1024), **mapping(48 * SMS * 1024), count=48 * SMS * 1024),
        cuda("giant_segment", ONE_WAVE, x=Array(H), out=Array(1), count=H // 4, tolerance=1e-3),
        triton("growing_rows", Shape(SMS, 512), **mapping(8 * SMS * 4096)),
        cuda("earlier_items", Shape(3 * SMS, 1024), **mapping(T), steps=4096, tolerance=UNLIKE),
        cuda("triangle_bands", Shape(SMS, 1024), x=Array(16896**2), out=Array(16896), rows=16896),
    ],
    "occupancy": [
        cuda("lonely_chains", Shape(T // 64, 64), **mapping(T), steps=256),
        cuda("warp_blocks", Shape(H // 128, 32), Shape(H // 1024), **mapping(H)),
        cuda("few_gatherers", Shape(H // 256, 128), rows=Array(H // 64, "int32", below=N // 32),
             x=Array(N), out=Array(H // 2)),
        cuda("rare_detour", FOUR_WAVES, x=Array(N), out=Array(T), count=N),
        cuda("small_busy", Shape(T // 32, 32), FOUR_WAVES, **mapping(T), hidden=True),
        cuda("roomy_reverse", Shape(N // 512, 128), **mapping(N)),
    ],
    "small-grid": [
        cuda("one_block", Shape(1, 1024), Shape(2 * SMS, 1024), x=Array(H // 4), out=Array(1),
             count=H // 4, tolerance=1e-3),
        cuda("whole_columns", Shape(32), Shape(1024), x=Array(H), out=Array(8192), width=8192,
             rows=4096, tolerance=1e-4),
        cuda("thin_blocks", Shape(SMS, 64), Shape(32 * SMS, 64), **mapping(H // 4), count=H // 4),
        cuda("few_samplers", Shape(48), ONE_WAVE, out=counts(), count=2 * N),
        cuda("few_norms", Shape(64), Shape(H // 1024), **mapping(H), rows=H // 1024),
        cuda("tone_images", Shape(48, 512), Shape(4 * SMS, 512), **mapping(N), count=N // 4),
    ],
    "tail": [
        cuda("second_helpings", Shape(140, 1024), Shape(SMS, 1024), **mapping(4620 * 1024),
             count=4620 * 1024),
        cuda("third_round", Shape(270, 1024), Shape(2 * SMS, 1024), **mapping(11880 * 1024),
             count=11880 * 1024),
        cuda("late_streamers", Shape(WAVE + 44), ONE_WAVE, **mapping(H), count=H),
        triton("spare_tiles", Shape(144), Shape(576, 128),
               **product(1536, 16384, "float16", "float32")),
        cuda("thin_wave", Shape(1100, 128), Shape(WAVE, 128), **mapping(26400 * 128),
             count=26400 * 128),
        cuda("round_grid", Shape(600, 512), Shape(4 * SMS, 512), **mapping(H), count=H),
    ],
}
# fmt: on


def file_of(name: str) -> str:
    sources = sorted((KERNELS / "varied").glob("*.*"))
    (source,) = (path for path in sources if f" flaw: {name}\n" in path.read_text())
    return str(source.relative_to(KERNELS))


PAIRS = [
    replace(pair, rule=rule, file=file_of(pair.name))
    for by_rule in (BY_RULE, applications.BY_RULE, models.BY_RULE)
    for rule, pairs in by_rule.items()
    for pair in pairs
]
