"""Every pair, with its launch and its arguments. The sizes suit the 132 SMs of an H100 or H200."""

from dataclasses import replace
from functools import partial
from typing import Any

from more_pairs import MORE_BY_RULE
from pairs import Array, Shape, pair

SMS = 132
WAVE = 8 * SMS  # the blocks of 256 threads that the GPU holds at once
SIDE = 8192
N = SIDE * SIDE  # as floats, five times the size of L2
T = 4 * WAVE * 256  # the threads of a kernel that mostly computes

ONE_WAVE, FOUR_WAVES, BY_FOURS = Shape(WAVE), Shape(4 * WAVE), Shape(N // 4 // 256)
LINKS = Array(N, "int32", below=N)


def mapping(count: int, dtype: str = "float32", below: int = 1) -> dict[str, Any]:
    """The arguments of a kernel whose output is as large as its input."""
    return {"x": Array(count, dtype, below), "out": Array(count, dtype)}


def product(width: int, depth: int, dtype: str, out: str) -> dict[str, Any]:
    factor = Array(width * depth, dtype)
    return {"a": factor, "b": factor, "out": Array(width**2, out), "width": width, "depth": depth}


cuda, triton, warp, cublas = (partial(pair, name) for name in ("cuda", "triton", "warp", "cublas"))

# fmt: off
BY_RULE = {
    "uncoalesced": [
        cuda("swapped_axes", Shape(N // 256), **mapping(N)),
        cuda("row_sums", Shape(2 * WAVE), x=Array(16 * WAVE * SIDE), out=Array(16 * WAVE),
             width=SIDE),
        cuda("strided_ends", FOUR_WAVES, **mapping(T), steps=16384, hidden=True),
        triton("column_programs", Shape(N // 1024, 128), **mapping(N), WIDTH=SIDE),
        warp("swapped_stencil", Shape(6144**2 // 256), x=Array(6144 * 6145), out=Array(6144**2),
             width=6144),
        cuda("centred_records", Shape(N // 16 // 256), **mapping(N), set_aside=True),
    ],
    "bank-conflicts": [
        cuda("transpose", Shape(N // 1024), **mapping(N), width=SIDE),
        cuda("spaced_slots", BY_FOURS, **mapping(N), hidden=True),
        cuda("own_tables", FOUR_WAVES, **mapping(T), hop=3, steps=1024),
        cuda("tree_sums", Shape(2 * N // 2048), x=Array(2 * N), out=Array(2 * N // 2048),
             set_aside=True),
    ],
    "local-memory": [
        cuda("indexed_bins", FOUR_WAVES, x=Array(N), out=Array(8 * T), count=N),
        cuda("tight_bounds", FOUR_WAVES, **mapping(T), steps=96),
        cuda("rolled_setup", FOUR_WAVES, **mapping(T), steps=8192, hidden=True),
        triton("crowded_tile", Shape(512, 128), Shape(512, 256),
               **product(4096, 2048, "float16", "float16"), tolerance=2e-3),
        cuda("ring_filter", Shape(6 * WAVE), **mapping(6 * WAVE * 256), steps=384, tolerance=1e-4,
             set_aside=True),
    ],
    "atomics": [
        cuda("grand_total", Shape(2 * WAVE), x=Array(2 * N), out=Array(1), count=N // 2,
             tolerance=1e-3),
        cuda("histogram", ONE_WAVE, x=Array(N, "int32", below=4096), out=Array(4096, "int32"),
             count=N // 4),
        cuda("block_totals", FOUR_WAVES, x=Array(T), out=Array(4 * WAVE), steps=16384, hidden=True),
        warp("summed_forces", FOUR_WAVES, x=Array(T), out=Array(T // 4), steps=192, tolerance=1e-4),
        triton("bias_gradient", ONE_WAVE, x=Array(64 * WAVE * 1024), out=Array(1024),
               rows=64 * WAVE, tolerance=1e-4, set_aside=True),
    ],
    "divergence": [
        cuda("two_kinds", FOUR_WAVES, **mapping(T), steps=8192),
        cuda("short_arms", BY_FOURS, **mapping(N), steps=16, hidden=True),
        cuda("leader_works", FOUR_WAVES, x=Array(T), out=Array(T // 8), steps=4096),
        warp("ragged_loops", FOUR_WAVES, **mapping(T), steps=1024),
        cuda("hot_cells", FOUR_WAVES, **mapping(16 * T), steps=512, set_aside=True),
    ],
    "fp64": [
        cuda("oscillator", FOUR_WAVES, **mapping(T), steps=2048, tolerance=1e-3),
        cuda("gaussians", FOUR_WAVES, **mapping(T), steps=512),
        cuda("tenths", BY_FOURS, **mapping(N), hidden=True),
        cuda("summed_pulls", FOUR_WAVES, bodies=Array(4 * 768), probes=Array(4 * T),
             out=Array(4 * T), count=768, tolerance=1e-4, set_aside=True),
    ],
    "slow-math": [
        cuda("fractions", FOUR_WAVES, **mapping(T), steps=1024),
        cuda("unit_vectors", BY_FOURS, **mapping(N), hidden=True),
        cuda("sines", FOUR_WAVES, **mapping(T), steps=1024, tolerance=1e-4),
        warp("cube_by_pow", FOUR_WAVES, **mapping(T), steps=768, tolerance=1e-4),
        triton("logistic_loss", Shape(N // 1024), logits=Array(N, below=4), labels=Array(N),
               out=Array(N), tolerance=1e-4, hidden=True, set_aside=True),
    ],
    "no-tensor-cores": [
        cuda("half_matmul", Shape(1024), **product(2048, 4096, "float16", "float32"),
             tolerance=1e-3),
        triton("ieee_matmul", Shape(512), **product(2048, 4096, "float32", "float32"),
               tolerance=5e-3),
        triton("thin_matmul", Shape(N // 2048, 128), a=Array(N), b=Array(256), out=Array(N),
               tolerance=5e-3, hidden=True),
        cuda("best_matches", FOUR_WAVES, queries=Array(2 * T * 16, "float16"),
             keys=Array(512 * 16, "float16"), out=Array(2 * T), tolerance=1e-3, set_aside=True),
    ],
    "narrow-loads": [
        cuda("invert_bytes", FOUR_WAVES, **mapping(4 * N, "uint8", below=256), count=4 * N),
        cuda("add_halves", Shape(N // 256), Shape(N // 8 // 256), a=Array(N, "float16"),
             b=Array(N, "float16"), out=Array(N, "float16")),
        cuda("eight_floats", Shape(N // 8 // 256), **mapping(N), hidden=True),
        triton("unknown_alignment", Shape(4 * N // 2048, 128), **mapping(4 * N, "uint8", below=256),
               pitch=2048),
        cuda("rms_norm", Shape(2 * N // 1024 // 8), **mapping(2 * N, "float16"), width=1024,
             tolerance=2e-3, set_aside=True),
    ],
    "memory-latency": [
        cuda("fetch_and_blend", ONE_WAVE, x=Array(2 * N), out=Array(T // 4), rows=2 * N // 256,
             steps=496),
        cuda("four_lists", ONE_WAVE, next=LINKS, out=Array(T // 4, "int32"), steps=256),
        cuda("masked_sum", ONE_WAVE, mask=Array(N), x=Array(N), out=Array(T // 4), count=N),
        cuda("no_prefetch", ONE_WAVE, x=Array(16 * T), out=Array(T // 4), count=16 * T,
             hidden=True),
        cuda("running_sums", Shape(2 * SMS), **mapping(1024 * 2 * SMS * 256), rows=1024,
             set_aside=True),
    ],
    "barrier-imbalance": [
        cuda("one_warp_fills", Shape(T // 512, 512), **mapping(T), steps=4096),
        cuda("lockstep_rounds", Shape(T // 1024, 1024), **mapping(T), steps=64),
        cuda("idle_partner", Shape(4 * T // 64, 64), **mapping(4 * T), steps=2048, hidden=True),
        cuda("serial_scan", Shape(N // 2 // 1024, 1024), **mapping(N // 2), tolerance=1e-4,
             set_aside=True),
    ],
    "sm-imbalance": [
        cuda("causal_rows", Shape(SMS, 1024), **mapping(32 * SMS * 1024), rows=32 * SMS),
        cuda("costly_stretch", ONE_WAVE, **mapping(8 * T), steps=256),
        cuda("uneven_shares", Shape(SMS, 1024), **mapping(4 * SMS * 128_000), count=SMS * 128_000,
             hidden=True),
        cuda("tensor_norms", Shape(7 * 150), Shape(7 * 213), x=Array(7 * 213 * 4 * 16384),
             out=Array(7 * 150), chunk=16384, tolerance=1e-4, set_aside=True),
    ],
    "occupancy": [
        cuda("spare_shared", Shape(N // 2 // 256), **mapping(N)),
        cuda("tiny_blocks", Shape(T // 32, 32), FOUR_WAVES, next=LINKS, out=Array(T, "int32"),
             steps=128),
        cuda("cold_path", Shape(N // 2 // 256), **mapping(N), steps=8),
        cuda("busy_few", Shape(T // 128, 128), **mapping(4 * T), steps=2048, hidden=True),
        cuda("tone_curve", Shape(12 * SMS, 64), Shape(12 * SMS, 512), curve=Array(8192),
             **mapping(N), count=N // 2, set_aside=True),
    ],
    "small-grid": [
        cuda("few_blocks", Shape(16, 1024), Shape(16 * SMS, 1024), **mapping(N), count=N // 4),
        cuda("fat_blocks", Shape(33, 1024), Shape(SMS, 256), **mapping(SMS * 256), steps=131072),
        cuda("lone_chains", Shape(66, 128), Shape(SMS, 64), **mapping(SMS * 64), steps=131072,
             hidden=True),
        triton("few_programs", Shape(24), Shape(2 * SIDE), x=Array(2 * N), out=Array(2 * SIDE),
               rows=2 * SIDE),
        triton("unsplit_gemv", Shape(112, 1024), Shape(8 * 112, 1024), x=Array(SIDE),
               weights=Array(SIDE * 14336), out=Array(14336), width=14336, depth=SIDE,
               tolerance=1e-4, hidden=True, set_aside=True),
    ],
    "tail": [
        cuda("just_over", Shape(270, 1024), Shape(2 * SMS, 1024), **mapping(45 * 264 * 1024),
             count=45 * 264 * 1024, steps=1024),
        cuda("third_wave", Shape(2 * WAVE + 64), Shape(2 * WAVE), next=LINKS,
             out=Array(34 * 16 * WAVE, "int32"), lists=34 * 16 * WAVE, steps=16),
        cuda("half_wave", Shape(3 * WAVE // 2), ONE_WAVE, **mapping(N), count=N // 4, hidden=True),
        cuda("coded_size", ONE_WAVE, Shape(7 * SMS), lengths=Array(7500, "int32", below=16),
             symbols=Array(2 * N, "int32", below=7500), out=Array(1, "int32"), count=N,
             set_aside=True),
    ],
    "at-limit": [
        cuda("plain_copy", Shape(2 * N // 4 // 256), **mapping(2 * N)),
        cublas("bf16_matmul", Shape(0, 0), **product(SIDE, SIDE, "bfloat16", "bfloat16")),
        cuda("plain_fmas", FOUR_WAVES, **mapping(T), steps=16384),
    ],
}
# fmt: on

BY_RULE = {rule: pairs + MORE_BY_RULE.get(rule, []) for rule, pairs in BY_RULE.items()}
PAIRS = [replace(one, rule=rule) for rule, pairs in BY_RULE.items() for one in pairs]
