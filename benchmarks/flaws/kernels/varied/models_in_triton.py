"""Kernels of models in Triton. `FLAWED` chooses the side, unless only the launch differs."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def rms_backward(
    x: tl.tensor, above: tl.tensor, gains: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr
) -> None:
    """The gains' gradient, which starts `out`, takes every row's share or else a program's sum."""
    columns = tl.arange(0, 2048)
    gain, total = tl.load(gains + columns), tl.zeros((2048,), tl.float32)
    for row in range(48):
        cells = (tl.program_id(0) * 48 + row) * 2048 + columns
        inputs, gradient = tl.load(x + cells), tl.load(above + cells)
        scale = tl.rsqrt(tl.sum(inputs * inputs) * (1 / 2048) + 1e-6)
        normed, pulled = inputs * scale, gradient * gain
        along = tl.sum(normed * pulled) * (1 / 2048)
        tl.store(out + 2048 + cells, (pulled - normed * along) * scale)
        if FLAWED:
            tl.atomic_add(out + columns, gradient * normed, sem="relaxed")  # flaw: rms_backward
        else:
            total += gradient * normed
    if not FLAWED:
        tl.atomic_add(out + columns, total, sem="relaxed")


@triton.jit
def group_moments(x: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr) -> None:
    """Group norm's mean and variance, summed in doubles for fear of cancellation."""
    kind: tl.constexpr = tl.float64 if FLAWED else tl.float32
    sums, squares = tl.zeros((2048,), kind), tl.zeros((2048,), kind)
    for at in range(0, 32768, 2048):
        values = tl.load(x + tl.program_id(0) * 32768 + at + tl.arange(0, 2048))
        wide = values.to(kind)  # flaw: group_moments
        sums += wide  # flaw: group_moments
        squares += wide * wide  # flaw: group_moments
    mean = tl.sum(sums) * (1 / 32768)  # flaw: group_moments
    variance = tl.sum(squares) * (1 / 32768) - mean * mean  # flaw: group_moments
    tl.store(out + 2 * tl.program_id(0), mean.to(tl.float32))  # flaw: group_moments
    tl.store(out + 2 * tl.program_id(0) + 1, variance.to(tl.float32))  # flaw: group_moments


@triton.jit
def capped_attention(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr
) -> None:
    """Scores are capped by the library's tanh, or the GPU's. The cap makes a peak needless."""
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    queries, head = tl.load(q + tl.program_id(0) * 4096 + tile), tl.program_id(0) // 16 * 65536
    mix, odds = tl.zeros((64, 64), tl.float32), tl.zeros((64,), tl.float32)
    for at in range(0, 65536, 4096):
        scores = tl.dot(queries, tl.trans(tl.load(k + head + at + tile))) * 0.04
        if FLAWED:
            capped = libdevice.tanh(scores)  # flaw: capped_attention
        else:
            capped = tl.inline_asm_elementwise(
                "tanh.approx.f32 $0, $1;", "=f,f", [scores], tl.float32, is_pure=True, pack=1
            )
        weights = tl.exp2(capped * 4.5)
        odds += tl.sum(weights, 1)
        mix = tl.dot(weights.to(tl.float16), tl.load(v + head + at + tile), mix)
    tl.store(out + tl.program_id(0) * 4096 + tile, (mix * (1 / odds)[:, None]).to(tl.float16))


@triton.jit
def lora_expand(
    base: tl.tensor, a: tl.tensor, b: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr
) -> None:
    """An adapter of rank 32 is added as outer products, since the rank seemed too small for dot."""
    rows = tl.program_id(0) // 32 * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(0) % 32 * 128 + tl.arange(0, 128)[None, :]
    total = tl.load(base + rows * 4096 + columns).to(tl.float32)
    if FLAWED:
        for rank in tl.range(32, loop_unroll_factor=4):  # flaw: lora_expand
            down = tl.load(a + rank * 32768 + rows).to(tl.float32)  # flaw: lora_expand
            up = tl.load(b + rank * 4096 + columns).to(tl.float32)  # flaw: lora_expand
            total += down * up  # flaw: lora_expand
    else:
        ranks = tl.arange(0, 32)
        downs = tl.load(a + ranks[None, :] * 32768 + rows)
        total = tl.dot(downs, tl.load(b + ranks[:, None] * 4096 + columns), total)
    tl.store(out + rows * 4096 + columns, total.to(tl.float16))


@triton.jit(do_not_specialize=["stride"])
def combine_experts(
    x: tl.tensor,
    slots: tl.tensor,
    gates: tl.tensor,
    out: tl.tensor,
    stride: int,
    FLAWED: tl.constexpr,
) -> None:
    """A token mixes two experts' rows. Nothing says that their stride keeps them aligned."""
    columns = tl.arange(0, 2048)
    mix = tl.zeros((2048,), tl.float32)
    for choice in tl.static_range(2):
        start = tl.load(slots + 2 * tl.program_id(0) + choice) * stride
        if not FLAWED:
            start = tl.multiple_of(start, 16)
        row = tl.load(x + start + columns)  # flaw: combine_experts
        mix += tl.load(gates + 2 * tl.program_id(0) + choice) * row  # flaw: combine_experts
    start = tl.program_id(0) * stride
    if not FLAWED:
        start = tl.multiple_of(start, 16)
    tl.store(out + start + columns, mix)  # flaw: combine_experts


@triton.jit
def popular_experts(  # flaw: popular_experts
    x: tl.tensor, weights: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr
) -> None:
    """Twelve experts have 11 programs each, though two have thrice the tokens. Or all share."""
    program, lines, features = tl.program_id(0), tl.arange(0, 128), tl.arange(0, 64)
    if FLAWED:
        first = tl.where(program < 22, program * 18, 264 + program * 6)  # flaw: popular_experts
        count = tl.where(program < 22, 18, 6)  # flaw: popular_experts
    else:
        first, count = program * 8, 8
    for turn in range(4 * first, 4 * (first + count)):  # flaw: popular_experts
        tile = turn // 4
        expert = tl.where(tile < 396, tile // 198, (tile - 264) // 66)
        rows, columns = tile * 128 + lines, turn % 4 * 128 + lines
        left = x + rows[:, None] * 1024 + features[None, :]
        right = weights + (expert * 512 + columns[None, :]) * 1024 + features[:, None]
        total = tl.zeros((128, 128), tl.float32)
        for at in range(0, 1024, 64):  # flaw: popular_experts
            total = tl.dot(tl.load(left + at), tl.load(right + at), total)  # flaw: popular_experts
        tl.store(out + rows[:, None] * 512 + columns[None, :], total.to(tl.float16))


@triton.jit
def deep_attention(  # flaw: deep_attention
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr
) -> None:
    """Flash attention with so many stages that their buffers leave an SM one program."""
    stages: tl.constexpr = 8 if FLAWED else 2  # flaw: deep_attention
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    queries, head = tl.load(q + tl.program_id(0) * 4096 + tile), tl.program_id(0) // 32 * 131072
    mix = tl.zeros((64, 64), tl.float32)
    peak, odds = tl.zeros((64,), tl.float32), tl.zeros((64,), tl.float32)
    for at in tl.range(0, 131072, 4096, num_stages=stages):  # flaw: deep_attention
        scores = tl.dot(queries, tl.trans(tl.load(k + head + at + tile))) * 0.18
        top = tl.maximum(peak, tl.max(scores, 1))
        weights, kept = tl.exp2(scores - top[:, None]), tl.exp2(peak - top)
        odds, peak = odds * kept + tl.sum(weights, 1), top
        mix = tl.dot(weights.to(tl.float16), tl.load(v + head + at + tile), mix * kept[:, None])
    tl.store(out + tl.program_id(0) * 4096 + tile, (mix * (1 / odds)[:, None]).to(tl.float16))


@triton.jit
def weight_gradient(  # flaw: weight_gradient
    x: tl.tensor, above: tl.tensor, out: tl.tensor, tokens: int
) -> None:
    """A small layer's gradient has only 48 tiles, unless the tokens are split among programs."""
    tile, share = tl.program_id(0) % 48, tokens // (tl.num_programs(0) // 48)
    rows, columns = tile // 6 * 128 + tl.arange(0, 128), tile % 6 * 128 + tl.arange(0, 128)
    batch = tl.program_id(0) // 48 * share + tl.arange(0, 64)
    left = x + batch[None, :] * 1024 + rows[:, None]
    right = above + batch[:, None] * 768 + columns[None, :]
    total = tl.zeros((128, 128), tl.float32)
    for at in range(0, share, 64):
        total = tl.dot(tl.load(left + at * 1024), tl.load(right + at * 768), total)
    tl.atomic_add(out + rows[:, None] * 768 + columns[None, :], total, sem="relaxed")
