"""A Triton kernel whose best config is known. Both are long enough for any timer to rank."""

import triton
import triton.language as tl

import kernelscope


@triton.autotune(
    [triton.Config({"STEPS": steps}) for steps in (80_000, 20_000)],
    key=["key"],
    do_bench=kernelscope.do_bench,
)
@triton.jit(do_not_specialize=["key"])
def tuned_chain(data, key, STEPS: tl.constexpr):
    x = tl.load(data)
    for _ in range(STEPS):
        x = x * 0.999 + 0.001
    tl.store(data, x)
