"""The pairs in Triton. `FLAWED` chooses the side, unless only the launch differs."""

import triton
import triton.language as tl


@triton.jit
def column_programs(
    x: tl.tensor, out: tl.tensor, WIDTH: tl.constexpr, FLAWED: tl.constexpr
) -> None:
    """A program takes part of a column of a row-major image."""
    line, part = tl.program_id(0) // (WIDTH // 1024), tl.program_id(0) % (WIDTH // 1024)
    along = part * 1024 + tl.arange(0, 1024)
    pixels = along * WIDTH + line if FLAWED else line * WIDTH + along
    values = tl.load(x + pixels)  # flaw: column_programs
    tl.store(out + pixels, values * values)  # flaw: column_programs


@triton.jit
def crowded_tile(a: tl.tensor, b: tl.tensor, out: tl.tensor, width: int, depth: int) -> None:
    """Four warps have too few registers for a tile of 128 by 256 sums."""
    rows = tl.program_id(0) // (width // 256) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(0) % (width // 256) * 256 + tl.arange(0, 256)[None, :]
    inner = tl.arange(0, 32)
    sums = tl.zeros((128, 256), tl.float32)
    for k in range(0, depth, 32):  # flaw: crowded_tile
        down = tl.load(a + rows * depth + k + inner[None, :])  # flaw: crowded_tile
        across = tl.load(b + (k + inner[:, None]) * width + columns)  # flaw: crowded_tile
        sums = tl.dot(down, across, sums)  # flaw: crowded_tile
    tl.store(out + rows * width + columns, sums.to(tl.float16))


@triton.jit
def ieee_matmul(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, width: int, depth: int, FLAWED: tl.constexpr
) -> None:
    """Asking for IEEE precision keeps the product off the tensor cores."""
    PRECISION: tl.constexpr = "ieee" if FLAWED else "tf32"
    rows = tl.program_id(0) // (width // 64) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(0) % (width // 64) * 64 + tl.arange(0, 64)[None, :]
    inner = tl.arange(0, 16)
    sums = tl.zeros((128, 64), tl.float32)
    for k in range(0, depth, 16):
        down = tl.load(a + rows * depth + k + inner[None, :])
        across = tl.load(b + (k + inner[:, None]) * width + columns)
        sums = tl.dot(down, across, sums, input_precision=PRECISION)  # flaw: ieee_matmul
    tl.store(out + rows * width + columns, sums)


@triton.jit
def thin_matmul(a: tl.tensor, b: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr) -> None:
    """The same, with rows of only 16 values, so that DRAM sets the pace."""
    PRECISION: tl.constexpr = "ieee" if FLAWED else "tf32"
    inner = tl.arange(0, 16)
    cells = (tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]) * 16 + inner[None, :]
    rows, weights = tl.load(a + cells), tl.load(b + inner[:, None] * 16 + inner[None, :])
    product = tl.dot(rows, weights, input_precision=PRECISION)  # flaw: thin_matmul
    tl.store(out + cells, product)


@triton.jit(do_not_specialize=["pitch"])
def unknown_alignment(x: tl.tensor, out: tl.tensor, pitch: int, FLAWED: tl.constexpr) -> None:
    """The compiler isn't told that rows are aligned, so it moves one byte at a time."""
    start = tl.program_id(0) * pitch
    if not FLAWED:
        start = tl.multiple_of(start, 16)
    cells = start + tl.arange(0, 2048)
    values = tl.load(x + cells)  # flaw: unknown_alignment
    tl.store(out + cells, values ^ 0x55)  # flaw: unknown_alignment


@triton.jit
def few_programs(x: tl.tensor, out: tl.tensor, rows: int) -> None:  # flaw: few_programs
    """A few programs share out all the rows."""
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        values = tl.load(x + row * 8192 + tl.arange(0, 8192))
        tl.store(out + row, tl.sum(values * values))


@triton.jit
def bias_gradient(x: tl.tensor, out: tl.tensor, rows: int, FLAWED: tl.constexpr) -> None:
    """Each row is added to the result at once, where a program could first sum its own rows."""
    columns = tl.arange(0, 1024)
    sums = tl.zeros((1024,), tl.float32)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), loop_unroll_factor=2):
        values = tl.load(x + row * 1024 + columns)
        if FLAWED:
            tl.atomic_add(out + columns, values, sem="relaxed")  # flaw: bias_gradient
        else:
            sums += values
    if not FLAWED:
        tl.atomic_add(out + columns, sums, sem="relaxed")


@triton.jit
def logistic_loss(
    logits: tl.tensor, labels: tl.tensor, out: tl.tensor, FLAWED: tl.constexpr
) -> None:
    """A loss takes the library's exponential and logarithm, while three arrays keep DRAM busy."""
    cells = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    z, y = tl.load(logits + cells), tl.load(labels + cells)
    if FLAWED:
        odds = tl.extra.cuda.libdevice.exp(-tl.abs(z))  # flaw: logistic_loss
        rest = tl.extra.cuda.libdevice.log1p(odds)  # flaw: logistic_loss
    else:
        rest = tl.extra.cuda.libdevice.fast_logf(1 + tl.exp(-tl.abs(z)))
    tl.store(out + cells, tl.maximum(z, 0.0) - z * y + rest)


@triton.jit
def unsplit_gemv(  # flaw: unsplit_gemv
    x: tl.tensor, weights: tl.tensor, out: tl.tensor, width: int, depth: int
) -> None:
    """Unless more programs split the depth, 20 SMs are idle, but the others keep DRAM busy."""
    strips = width // 128
    columns = tl.program_id(0) % strips * 128 + tl.arange(0, 128)
    sums = tl.zeros((128, 128), tl.float32)
    for k in range(tl.program_id(0) // strips * 128, depth, tl.num_programs(0) // strips * 128):
        rows = k + tl.arange(0, 128)[:, None]
        sums += tl.load(x + rows) * tl.load(weights + rows * width + columns[None, :])
    tl.atomic_add(out + columns, tl.sum(sums, 0), sem="relaxed")
