"""Twenty more pairs, all set aside, whose author had not seen the rules' code or its advice."""

from functools import partial

from pairs import Array, Shape, pair

SMS = 132
M = 1 << 20
T = 32 * SMS * 256  # the threads of four waves
PRIME = 2**31 - 1

memory, arithmetic, sharing = (
    partial(pair, "cuda", file=f"more_{name}.cu", set_aside=True)
    for name in ("memory", "arithmetic", "sharing")
)
triton = partial(pair, "triton", file="more_triton.py", set_aside=True)

# fmt: off
MORE_BY_RULE = {
    "uncoalesced": [
        memory("embedding_bags", Shape(M // 64), ids=Array(M, "int32", below=M),
               table=Array(128 * M), out=Array(16 * M), bags=M // 8),
        memory("luminance", Shape(48 * M // 1024), rgb=Array(3 * 48 * M), out=Array(48 * M),
               hidden=True),
    ],
    "bank-conflicts": [
        memory("decimate", Shape(8 * M // 256), x=Array(128 * M + 128), out=Array(8 * M)),
    ],
    "local-memory": [
        memory("rank_filter", Shape(24 * M // 256), x=Array(6146 * 4128), out=Array(24 * M),
               rank=4),
        memory("epidemics", Shape(T // 256), contacts=Array(12 * T), out=Array(T), weeks=12,
               steps=384, hidden=True),
    ],
    "atomics": [
        memory("deposit_charge", Shape(15 * M // 256), particles=Array(60 * M),
               out=Array(513 * 481)),
        memory("relu_gradient", Shape(48 * M // 1024), x=Array(48 * M), dy=Array(48 * M),
               out=Array(48 * M), hidden=True),
    ],
    "divergence": [
        arithmetic("photon_walks", Shape(T // 256), seeds=Array(T, "int32", below=PRIME),
                   out=Array(T), photons=40),
    ],
    "fp64": [
        arithmetic("option_prices", Shape(4 * T // 256), options=Array(8 * T), out=Array(4 * T),
                   cases=48),
        triton("layer_norm", Shape(20480), x=Array(80 * M), gains=Array(4096), out=Array(80 * M),
               tolerance=1e-4, hidden=True),
    ],
    "slow-math": [
        triton("srgb_encode", Shape(160 * M // 2048), x=Array(160 * M, "float16"),
               out=Array(160 * M, "float16"), tolerance=1e-3),
        arithmetic("min_hashes", Shape(T // 256), words=Array(T, "int32", below=PRIME),
                   keys=Array(512, "int32", below=PRIME), out=Array(T, "int32"), prime=PRIME,
                   tolerance=0),
    ],
    "no-tensor-cores": [
        arithmetic("conv1d", Shape(6 * T // 512), x=Array((6 * T + 8) * 16, "float16"),
                   filter=Array(9 * 256, "float16"), out=Array(6 * T * 16), length=6 * T,
                   tolerance=1e-4),
    ],
    "narrow-loads": [
        memory("brightest_voxels", Shape(16 * M // 256), Shape(M // 256),
               volume=Array(512 * M, "uint8", below=256), out=Array(16 * M, "uint8"), slices=32,
               tolerance=0),
    ],
    "memory-latency": [
        memory("neighbour_sums", Shape(2 * T // 256), lists=Array(2 * T, "int32", below=32 * M),
               slots=Array(32 * M, "int32", below=2 * M), features=Array(128 * M),
               out=Array(4 * T), longest=32),
    ],
    "barrier-imbalance": [
        sharing("cell_densities", Shape(64 * SMS, 27 * 32), particles=Array(64 * SMS * 1944 * 4),
                probes=Array(64 * SMS * 32 * 4), out=Array(64 * SMS * 32), tolerance=1e-4),
    ],
    "sm-imbalance": [
        sharing("fractal_bands", Shape(2 * SMS, 1024), out=Array(32 * SMS * 4096, "int32"),
                rows=32 * SMS, limit=256, tolerance=0),
    ],
    "occupancy": [
        sharing("dtw_costs", Shape(2 * T // 64, 64), series=Array(2 * T * 24), query=Array(24),
                out=Array(2 * T), length=24),
    ],
    "small-grid": [
        triton("decode_attention", Shape(32), Shape(8 * SMS), queries=Array(32 * 128, "float16"),
               keys=Array(32 * 33792 * 128, "float16"), values=Array(32 * 33792 * 128, "float16"),
               out=Array(32 * 129), heads=32, length=33792, tolerance=1e-4),
    ],
    "tail": [
        sharing("distance_field", Shape(144, 1024), Shape(SMS, 1024), seeds=Array(512),
                out=Array(1584 * 16384), rows=1584),
    ],
}
# fmt: on
