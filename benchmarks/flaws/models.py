"""Pairs from models and simulations, written blind: their author had not read the rules."""

from math import inf

from corpus import FOUR_WAVES, ONE_WAVE, SMS, WAVE, N, T, cuda, mapping, triton
from pairs import Array, Shape

CELLS = 4096 * 2048
ATOMS = 2 * SMS * 8 * 1024
TOKENS = 1056 * 128
SAMPLES = 10560 * 384  # whole laps for both grids of `boosted_trees`


def halves(length: int) -> Array:
    return Array(length, "float16")


def attention(programs: int) -> dict[str, Array]:
    return dict.fromkeys(("q", "k", "v", "out"), halves(programs * 4096))


# fmt: off
BY_RULE = {
    "uncoalesced": [
        # Its sides lay out their populations differently.
        cuda("lattice_step", Shape(CELLS // 256), **mapping(9 * CELLS), tolerance=inf),
        cuda("key_scores", Shape(8192), keys=halves(4 * N), queries=halves(512 * 128),
             out=Array(8192 * 256), tolerance=1e-4),
    ],
    "bank-conflicts": [
        cuda("fft_convolution", Shape(N // 2048), x=Array(N), response=Array(2048), out=Array(N),
             tolerance=1e-4),
        cuda("router_logits", Shape(4096, 128), x=Array(2 * N), weights=Array(8 * 256),
             out=Array(8 * 4096 * 128)),
    ],
    "local-memory": [
        cuda("expert_choices", Shape(3 * T // 256), x=Array(96 * T), biases=Array(32),
             out=Array(12 * T)),
        cuda("nibble_weights", FOUR_WAVES, codes=Array(N // 2, "int32", below=(1 << 31) - 1),
             scales=Array(N // 16), codebook=Array(16), out=halves(4 * N), count=N // 2,
             tolerance=1e-3),
    ],
    "atomics": [
        cuda("total_entropy", FOUR_WAVES, logits=Array(128 * T, below=4),
             labels=Array(T // 4, "int32", below=512), out=Array(1), rows=T // 4, tolerance=2e-3),
        triton("rms_backward", Shape(4 * SMS), x=Array(48 * T), above=Array(48 * T),
               gains=Array(2048), out=Array(48 * T + 2048), tolerance=1e-3),
    ],
    "divergence": [
        cuda("stratified_walks", FOUR_WAVES, x=Array(1), out=Array(T), steps=192, tolerance=1e-3),
        cuda("lstm_gates", Shape(N // 1024), x=Array(N), biases=Array(4096), out=Array(N),
             tolerance=1e-4, hidden=True),
    ],
    "fp64": [
        cuda("gelu_backward", Shape(2 * N // 2048), x=halves(2 * N), above=halves(2 * N),
             out=halves(2 * N), tolerance=2e-3),
        triton("group_moments", Shape(4 * WAVE), x=Array(4 * WAVE * 32768), out=Array(8 * WAVE),
               tolerance=1e-4, hidden=True),
    ],
    "slow-math": [
        cuda("unfold_patches", Shape(3072 * 9 * 56**2 // 1024), x=Array(3072 * 56**2),
             out=Array(3072 * 9 * 56**2), given_side=56, given_taps=3),
        triton("capped_attention", Shape(4 * WAVE, 128), **attention(4 * WAVE), tolerance=5e-3),
    ],
    "no-tensor-cores": [
        cuda("int8_linear", Shape(4096), a=Array(4096 * 2048, "int8", below=100),
             b=Array(4096 * 2048, "int8", below=100), out=Array(4096**2, "int32"), width=4096,
             depth=2048),
        triton("lora_expand", Shape(512 * 32, 128), base=halves(2 * N), a=halves(32 * 32768),
               b=halves(32 * 4096), out=halves(2 * N), tolerance=2e-3),
    ],
    "narrow-loads": [
        cuda("pooled_bytes", Shape(4 * N // 4096), x=Array(4 * N + 3 * 512, "uint8", below=256),
             out=Array(4 * N, "uint8")),
        triton("combine_experts", Shape(24576), x=Array(49152 * 2048),
               slots=Array(49152, "int32", below=49152), gates=Array(49152),
               out=Array(24576 * 2048), stride=2048, hidden=True),
    ],
    "memory-latency": [
        cuda("paged_decoding", FOUR_WAVES, slots=Array(T, "int32", below=1 << 20),
             cache=halves(4 * N), queries=Array(4 * T), out=Array(4 * T), tokens=32,
             tolerance=1e-4),
        cuda("pooled_tokens", ONE_WAVE, x=Array(128 * T), out=Array(T), tokens=256),
    ],
    "barrier-imbalance": [
        cuda("window_attention", Shape(32768), q=Array(N // 4), k=Array(N // 4), v=Array(N // 2),
             out=Array(N // 2)),
        cuda("message_passing", Shape(2 * WAVE, 512), x=Array(8 * T),
             edges=Array(2 * WAVE * 304 * 4, "int32", below=128), out=Array(8 * T), layers=12),
    ],
    "sm-imbalance": [
        cuda("droplet_forces", Shape(2 * SMS, 1024), atoms=Array(4 * (ATOMS + 768)),
             out=Array(4 * ATOMS), laps=8, tolerance=1e-4),
        triton("popular_experts", Shape(SMS), x=halves(TOKENS * 1024),
               weights=halves(12 * 512 * 1024), out=halves(TOKENS * 512), tolerance=2e-3),
    ],
    "occupancy": [
        cuda("buffered_norm", Shape(N // 4096, 128), x=Array(N), gains=Array(4096), out=Array(N),
             hidden=True),
        triton("deep_attention", Shape(2 * WAVE, 128), **attention(2 * WAVE), tolerance=2e-3),
    ],
    "small-grid": [
        cuda("channel_gradients", Shape(24, 1024), Shape(2 * SMS, 1024), x=Array(24 * 2 * T),
             above=Array(24 * 2 * T), out=Array(48), length=T // 2, tolerance=1e-4),
        triton("weight_gradient", Shape(48), Shape(4 * SMS), x=halves(TOKENS * 1024),
               above=halves(TOKENS * 768), out=Array(1024 * 768), tokens=TOKENS, tolerance=5e-3),
    ],
    "tail": [
        cuda("coulomb_mesh", Shape(300, 1024), Shape(2 * SMS, 1024), atoms=Array(512),
             out=Array(6600 * 1024), count=6600 * 1024),
        cuda("boosted_trees", Shape(SMS * 2048 // 384, 384), Shape(5 * SMS, 384),
             x=Array(8 * SAMPLES), splits=Array(480), leaves=Array(48 * 32), out=Array(SAMPLES),
             count=SAMPLES),
    ],
}
# fmt: on
