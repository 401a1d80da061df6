"""Compiles this folder's kernels, and launches them through the driver alone."""

from ctypes import byref, c_size_t, c_uint64
from pathlib import Path

from gpu.kernels import KnownAnswers, compile_cubin
from gpu.measuring import TIME, samples_of

HERE = Path(__file__).parent
BYTES = 4 << 20


class Program(KnownAnswers):
    def __init__(self, source, flags=("-lineinfo",), own_context=False):
        super().__init__(HERE / source, flags)
        if own_context:
            self.call("cuCtxCreate_v2", byref(self.context), 0, 0)
            cubin = compile_cubin(HERE / source, flags, self.architecture())
            self.call("cuModuleLoadData", byref(self.module), cubin)
        self.data = c_uint64()
        self.call("cuMemAlloc_v2", byref(self.data), c_size_t(BYTES))
        self.call("cuMemsetD8_v2", self.data, 0, c_size_t(BYTES))

    def work(self, name, *steps, blocks=64, threads=128, stream=None):
        """By default there is a warp for each scheduler at most, so warp time is elapsed time."""
        shape = {"blocks": blocks, "threads": threads, "stream": stream}
        return lambda: self.launch(name, self.data, *steps, **shape)

    def time(self, name, *steps, **shape):
        work = self.work(name, *steps, **shape)
        return samples_of(work, runs=5, cache_control="none")[TIME].median()

    def timed_shares(self, name, *steps, **shape):
        """Each phase's percentage, from running it alone."""
        idle = self.time(name, *[0] * len(steps), **shape)
        alone = [[n * (at == own) for at, n in enumerate(steps)] for own in range(len(steps))]
        times = [self.time(name, *phase, **shape) - idle for phase in alone]
        return [100 * time / (sum(times) + idle) for time in times]

    def graph_of(self, *launches):
        """A function that replays the launches, each given as `work`'s arguments."""
        return self.capture(lambda stream: [self.work(*each, stream=stream)() for each in launches])


def shares(spots, *names):
    """The percentages of functions that the kernel calls directly."""
    functions = spots.functions()
    return functions[functions.Depth == 1].groupby("Function").TotalPct.sum()[list(names)].tolist()
