"""Explains a real kernel, follows the first finding, and gives the promised and the real gain.

usage: python following_advice.py [matmul] [sph] [dem]

It needs a GPU, and Triton or Warp. The tutorial does the same for attention.
"""

import importlib.util
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kernelscope

Work = Callable[[], object]


def matmul(stages: int) -> Work:
    import torch
    from flaws.kernels.varied.in_triton import spare_tiles as product

    side = 4096
    a, b = torch.randn(2, side, side, device="cuda", dtype=torch.half)
    out, grid = torch.empty(side, side, device="cuda"), ((side // 128) ** 2,)
    return lambda: product[grid](a, b, out, side, side, True, num_warps=8, num_stages=stages)


def warp_example(name: str, *edits: tuple[str, str]) -> Any:
    """One of the examples that come with Warp, from an edited copy of its source."""
    import warp

    source = (Path(warp.__file__).parent / f"examples/core/example_{name}.py").read_text()
    for old, new in edits:
        assert old in source, f"This version of the example has no {old!r}."
        source = source.replace(old, new)
    path = Path(tempfile.mkdtemp()) / f"example_{name}_{len(edits)}.py"
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    warp.ScopedTimer.enabled = False
    return module.Example(stage_path=None)


def sph(*edits: tuple[str, str]) -> Work:
    example = warp_example("sph", *edits)
    example.sim_step_to_frame_ratio = 1
    example.dt = 0  # so that every call finds the same particles
    return example.step


def dem(*edits: tuple[str, str]) -> Work:
    example = warp_example("dem", ("capture = True", "capture = False"), *edits)
    example.sim_substeps, example.sim_dt = 1, 0
    return example.step


CASES = {
    "matmul": (matmul, "spare_tiles", [1], [3]),
    "sph": (sph, "get_acceleration", [], [("grid_size, grid_size, grid_size", "128, 128, 128")]),
    "dem": (dem, "apply_forces", [], [("x, radius * 5.0", "x, radius * 2.1")]),
}


def follow(name: str) -> None:
    make, kernel, *sides = CASES[name]
    before, after = (kernelscope.explain(make(*side), kernel=kernel) for side in sides)
    old_ns, new_ns = (one.profile.hotspots().kernels().DurationNs[0] for one in (before, after))
    print(before, after, sep="\n\n")
    promised = before.findings().Speedup[0]
    print(f"\n{name}: promised {promised:.2f}x, and gained {old_ns / new_ns:.2f}x\n")


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        follow(case)
