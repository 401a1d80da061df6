"""What the tests of sweeps share. Workers can import it, which a test module doesn't allow."""

import functools

import nsight
from doubles import gpu

TIME = "gpu__time_duration.sum"
GRID = "launch__grid_size"

kernel = functools.partial(nsight.analyze.kernel, verbosity=nsight.VerbosityLevel.SILENT)


def region(name, *durations_ns, **members):
    """An annotation that launches a kernel of each duration, named k0, k1 and so on."""
    with nsight.annotate(name):
        for at, duration_ns in enumerate(durations_ns):
            gpu.launch(f"k{at}", duration_ns, **members)


def rows(frame, *columns):
    return list(zip(*(frame[column].tolist() for column in columns), strict=True))


def varied_sweep(**placement):
    @kernel(
        configs=[(n, [n]) for n in range(10, 22)],
        runs=2,
        metrics=[TIME, GRID],
        combine_kernel_metrics=lambda x, y: x + y,
        derive_metric=lambda ns, grid, n, tiles: (n / ns, "1/ns"),
        normalize_against="base",
        info_collectors=[
            ("where", lambda name: name, "annotation"),
            ("n2", lambda n: 2 * n, "run"),
        ],
        **placement,
    )
    def body(n, tiles):
        if n % 2:
            region("odd", n, 1)
        region("base", n, grid=tiles[0])

    return body()
