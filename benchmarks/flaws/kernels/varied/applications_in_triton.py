"""Pieces of applications in Triton. `FLAWED` chooses the side, unless only the launch differs."""

import triton
import triton.language as tl


@triton.jit
def chunk_states(k: tl.tensor, v: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr) -> None:
    """Linear attention's state for 512 tokens. The halves are widened first, to be safe."""
    features = tl.arange(0, 64)
    cells = (tl.program_id(0) * 512 + tl.arange(0, 16)[:, None]) * 64 + features[None, :]
    state = tl.zeros((64, 64), tl.float32)
    for token in range(0, 512, 16):
        keys, values = tl.trans(tl.load(k + cells + token * 64)), tl.load(v + cells + token * 64)
        if FLAWED:
            keys, values = keys.to(tl.float32), values.to(tl.float32)  # flaw: chunk_states
            state = tl.dot(keys, values, state, input_precision="ieee")  # flaw: chunk_states
        else:
            state = tl.dot(keys, values, state)
    tl.store(out + tl.program_id(0) * 4096 + features[:, None] * 64 + features[None, :], state)


@triton.jit
def weight_average(
    mean: tl.tensor, weights: tl.tensor, out: tl.tensor, count: int, FLAWED: tl.constexpr
) -> None:
    """An odd count's mask splits the vectors of every program, though only the last needs it."""
    cells = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    if FLAWED or tl.program_id(0) == tl.num_programs(0) - 1:
        old = tl.load(mean + cells, cells < count)  # flaw: weight_average
        new = tl.load(weights + cells, cells < count)  # flaw: weight_average
        tl.store(out + cells, 0.99 * old + 0.01 * new, cells < count)  # flaw: weight_average
    else:
        tl.store(out + cells, 0.99 * tl.load(mean + cells) + 0.01 * tl.load(weights + cells))


@triton.jit
def fog_tiles(x: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr) -> None:  # flaw: fog_tiles
    """An image is 12 tiles wide, which divides the grid, so some programs get all of its fog."""
    for lap in range(48):
        turn = tl.program_id(0) if FLAWED else (tl.program_id(0) + lap) % tl.num_programs(0)
        tile = lap * tl.num_programs(0) + turn
        cells = tile * 4096 + tl.arange(0, 4096)
        light = tl.load(x + cells)
        for _ in range(tl.where(tile % 12 < 3, 64, 8)):  # flaw: fog_tiles
            for _sample in tl.static_range(4):
                light += 0.001 * (1 - light * light)  # flaw: fog_tiles
        tl.store(out + cells, light)


@triton.jit
def partition_sums(x: tl.tensor, out: tl.tensor, width: int) -> None:  # flaw: partition_sums
    """Softmax's denominators for a batch of 16, with a program for each row or for a part of it."""
    parts = tl.num_programs(0) // 16
    share = tl.multiple_of(width // parts, 8192)
    odds = tl.zeros((8192,), tl.float32)
    for at in range(0, share, 8192):
        odds += tl.exp(tl.load(x + tl.program_id(0) * share + at + tl.arange(0, 8192)))
    tl.atomic_add(out + tl.program_id(0) // parts, tl.sum(odds))


@triton.jit
def parzen_windows(x: tl.tensor, out: tl.tensor, tiles: int) -> None:  # flaw: parzen_windows
    """A density estimate from the first 96 points, on a few more programs than fit at once."""
    for tile in range(tl.program_id(0), tiles, tl.num_programs(0)):
        cells = tile * 4096 + tl.arange(0, 4096)
        points, density = tl.load(x + cells), tl.zeros((4096,), tl.float32)
        for first in range(0, 96, 4):
            for k in tl.static_range(4):
                gap = points - tl.load(x + first + k)
                density += tl.exp2(-8 * gap * gap)
        tl.store(out + cells, density)
