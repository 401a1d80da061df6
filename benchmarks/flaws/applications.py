"""Pairs from applications, written blind: their author had not read the rules."""

from math import inf

from corpus import FOUR_WAVES, ONE_WAVE, SMS, WAVE, N, T, cuda, mapping, triton
from pairs import Array, Shape

H = N // 2

# fmt: off
BY_RULE = {
    "uncoalesced": [
        cuda("depthwise_taps", Shape(N // 512), x=Array(N + 128), taps=Array(192), out=Array(N)),
        # Its sides lay out their paths differently.
        cuda("price_paths", FOUR_WAVES, x=Array(T), out=Array(96 * T), dates=48, tolerance=inf),
    ],
    "bank-conflicts": [
        cuda("align_reads", Shape(N // 4096, 128), bases=Array(N // 32, "int32", below=16),
             out=Array(N, "int32")),
        cuda("cipher_rounds", Shape(WAVE, 1024), box=Array(256, "int32", below=(1 << 31) - 1),
             out=Array(T, "int32"), rounds=64),
    ],
    "local-memory": [
        cuda("pivoted_solves", Shape(3 * T // 256), x=Array(90 * T), out=Array(15 * T),
             tolerance=1e-3),
        cuda("biquad_cascade", FOUR_WAVES, **mapping(48 * T), samples=48),
    ],
    "atomics": [
        cuda("unscale_with_peak", FOUR_WAVES, x=Array(N), out=Array(N + 32), count=N // 4),
        cuda("splat_gradients", FOUR_WAVES, splats=Array(4 * 48 * 4 * WAVE), errors=Array(T),
             out=Array(48 * 4 * WAVE), count=48, tolerance=1e-4),
    ],
    "divergence": [
        cuda("red_sites", Shape(H // 2 // 256), Shape(H // 4 // 256), x=Array(H // 2 + 8192),
             out=Array(H // 4), hits=32),
        cuda("bond_yields", FOUR_WAVES, prices=Array(T), out=Array(T), steps=24),
    ],
    "fp64": [
        cuda("adam_moments", Shape(H // 2048), x=Array(2 * H), out=Array(3 * H // 2), count=H // 8,
             hidden=True),
        cuda("fluid_density", FOUR_WAVES, x=Array(4 * T), out=Array(T), tolerance=1e-4),
    ],
    "slow-math": [
        cuda("rotary_heads", Shape(2 * N // 2048), **mapping(2 * N, "float16"), tolerance=1e-2),
        cuda("periodic_drift", FOUR_WAVES, x=Array(4 * T), out=Array(2 * T), size=4, steps=192),
    ],
    "no-tensor-cores": [
        cuda("pointwise_layer", Shape(2 * N // 8192), x=Array(2 * N, "float16"),
             w=Array(4096, "float16"), out=Array(2 * N, "float16"), tolerance=5e-3),
        triton("chunk_states", Shape(4096, 128), k=Array(2 * N, "float16"),
               v=Array(2 * N, "float16"), out=Array(4096 * 4096), tolerance=1e-3),
    ],
    "narrow-loads": [
        cuda("gated_units", Shape(16384), x=Array(2 * N, "float16"), out=Array(N, "float16"),
             width=4096, tolerance=1e-3),
        triton("weight_average", Shape(N // 1024, 128), mean=Array(N), weights=Array(N),
               out=Array(N), count=N - 3, hidden=True),
    ],
    "memory-latency": [
        cuda("discounted_returns", ONE_WAVE, rewards=Array(64 * T), out=Array(64 * T), steps=256),
        cuda("padded_product", FOUR_WAVES, offsets=Array(48 * T, "int32", below=32),
             values=Array(48 * T), x=Array(T + 32), out=Array(T), slots=48),
    ],
    "barrier-imbalance": [
        cuda("radiating_wall", Shape(WAVE, 1024), **mapping(T), steps=48, tolerance=1e-4),
        cuda("patch_norms", Shape(N // 4096), **mapping(N), hidden=True),
    ],
    "sm-imbalance": [
        cuda("packed_utterances", Shape(4 * SMS, 512), **mapping(33 * 28 * 8192), unit=8192),
        triton("fog_tiles", Shape(SMS, 1024), **mapping(48 * SMS * 4096)),
    ],
    "occupancy": [
        cuda("deep_stacks", Shape(T // 64, 64), **mapping(T), leaves=128),
        cuda("fold_frames", Shape(20480, 128), **mapping(20480 * 3072), hidden=True),
    ],
    "small-grid": [
        cuda("back_projection", Shape(32, 1024), Shape(2 * SMS, 1024), x=Array(256 * 2112),
             rays=Array(512), out=Array(T), count=T),
        triton("partition_sums", Shape(16, 1024), Shape(1024, 1024), x=Array(2 * N), out=Array(16),
               width=N // 8, tolerance=1e-4),
    ],
    "tail": [
        cuda("pendulums", Shape(160, 1024), Shape(1280, 128), x=Array(2 * 160 * 1024),
             out=Array(160 * 1024), steps=4096),
        triton("parzen_windows", Shape(288, 1024), Shape(2 * SMS, 1024), **mapping(3168 * 4096),
               tiles=3168),
    ],
}
# fmt: on
