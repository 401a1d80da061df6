"""What counters cost for each of a model's worth of short kernels, with start-up included.

usage: python short_kernels.py [KERNELS [METRIC ...]]
"""

import operator
import sys
import time

import pandas  # noqa: F401  It loads before the clock starts.
import torch

import kernelscope

kernels = int((sys.argv[1:] or [6000])[0])
metrics = sys.argv[2:] or ["dram__bytes_read.sum", "dram__bytes_write.sum"]
x = torch.zeros(2**16, device="cuda").add_(1)
torch.cuda.synchronize()
launched: list[float] = []


@kernelscope.analyze.kernel(metrics=metrics, combine_kernel_metrics=operator.add, output="quiet")
def model() -> None:
    with kernelscope.annotate("model"):
        for _ in range(kernels):
            x.add_(1)
            launched.append(time.perf_counter())


start = time.perf_counter()
samples = model().samples()
wall_s = time.perf_counter() - start
assert len(samples) == kernels and x[0].item() == kernels + 1
print(f"{kernels} kernels took {wall_s:.3f} s, which is {wall_s / kernels * 1e3:.3f} ms each.")
later = launched[kernels // 2 :]
print(f"In their second half, each took {(later[-1] - later[0]) / (len(later) - 1) * 1e3:.3f} ms.")
