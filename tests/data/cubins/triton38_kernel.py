"""For Triton 3.8 and later. Each factor reaches the shared helpers through one caller only."""

import triton
import triton.language as tl


@triton.jit
def step(x, factor):
    return x * factor + 1


@triton.jit
def chain(x, factor, steps):
    for _ in range(steps):
        x = step(x, factor)
    return x


@triton.jit
def by_three(x, n):
    return chain(x, 3.0, n)


@triton.jit
def by_five(x, n):
    return chain(x, 5.0, n)


@triton.jit(noinline=True)
def apart(data, n):
    tl.store(data, tl.load(data) * n)


@triton.jit
def both(data, first_steps, second_steps, BLOCK: tl.constexpr):
    at = data + tl.arange(0, BLOCK)
    x = by_three(tl.load(at), first_steps)
    x = by_five(x, second_steps)
    apart(data, first_steps)
    tl.store(at, x - tl.max(x))
