"""What a pair of kernels is. It needs neither a GPU nor a framework."""

import importlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

KERNELS = Path(__file__).resolve().with_name("kernels")
FLAWED, MENDED = "flawed", "mended"
AT_LIMIT = "at-limit"


class Shape(NamedTuple):
    blocks: int
    threads: int = 256


class Array(NamedTuple):
    """Random values from 0 up to `below`. The argument named `out` starts as zeros instead."""

    length: int
    dtype: str = "float32"
    below: int = 1


@dataclass(frozen=True)
class Pair:
    name: str
    rule: str
    framework: str
    shape: Shape
    arguments: dict[str, Array | int]
    mended_shape: Shape | None
    hidden: bool
    """Whether mending is expected to gain nothing."""
    tolerance: float
    set_aside: bool
    """Whether its profiles stay unread until the advice is finished, as a blind test of it."""
    file: str = field(default="", repr=False)  # a digest has its text, and so needs no name
    """Its file in `KERNELS`, unless that is named after its rule or framework."""

    @property
    def sides(self) -> tuple[str, ...]:
        return (MENDED,) if self.rule == AT_LIMIT else (FLAWED, MENDED)

    @property
    def source(self) -> Path | None:
        if self.framework == "cublas":
            return None
        if self.file:
            return KERNELS / self.file
        if self.framework == "cuda":
            return KERNELS / f"{self.rule.replace('-', '_')}.cu"
        return KERNELS / f"in_{self.framework}.py"

    @property
    def lines(self) -> list[int]:
        """The lines of `source` that a finding may name."""
        lines = self.source.read_text().splitlines() if self.source else []
        return [at for at, line in enumerate(lines, 1) if line.endswith(f" flaw: {self.name}")]

    def triton_kernel(self) -> Any:
        assert self.source
        module = ".".join(self.source.relative_to(KERNELS.parent).with_suffix("").parts)
        return getattr(importlib.import_module(module), self.name)

    def shape_of(self, side: str) -> Shape:
        return self.mended_shape if side == MENDED and self.mended_shape else self.shape


def pair(
    framework: str,
    name: str,
    shape: Shape,
    mended_shape: Shape | None = None,
    *,
    hidden: bool = False,
    set_aside: bool = False,
    tolerance: float = 1e-5,
    file: str = "",
    **arguments: Any,
) -> Pair:
    if "int" in arguments["out"].dtype:
        tolerance = 0
    return Pair(
        name, "", framework, shape, arguments, mended_shape, hidden, tolerance, set_aside, file
    )
