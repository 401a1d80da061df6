"""How far a candidate's array may be from the baseline's, or from the reference's."""

import math

from kernelscope._base import checks
from kernelscope.timing.arrays import Array, differing, errors, mean_size, together
from kernelscope.timing.mismatches import describe

# Two kernels may add in different orders, so floats get this tolerance, by their size in bytes.
TOLERANCE_OF_SIZE = {0: 0, 1: 0.13, 2: 1.6e-2, 4: 1e-4, 8: 1e-9}
# Steps such as attention's scores are rounded to 16 bits too, which adds up in a few sums near 0.
_TYPICAL_SIZES_OF_OUTLIERS = 12
# With a reference, what is allowed even if the baseline happens to be exact.
_ROUNDING_OF_SIZE = {0: 0, 1: 0.13, 2: 8e-3, 4: 2e-6, 8: 4e-15}
_TIMES_THE_BASELINES_ERROR = 4
_FEW_VALUES = 1024
"""Fewer say little about their typical size, or about the baseline's error."""


class Tolerance:
    def __init__(self, rtol: float | None, atol: float | None, *, is_strict: bool = True) -> None:
        """Unless it is strict, an output may have another type or device than the baseline's."""
        for name, value in (("rtol", rtol), ("atol", atol)):
            if value is not None and not 0 <= checks.number(name, value) < math.inf:
                raise ValueError(f"{name} is {value!r}. Give a finite number of 0 or more.")
        self._rtol, self._atol, self.is_strict = rtol, atol, is_strict
        self._largest_typical: dict[str, float] = {}

    def fault(self, where: str, got: Array, baseline: Array, reference: Array | None) -> str | None:
        """What is wrong with `got`, going on from its name."""
        if got.shape != baseline.shape:
            is_swapped = got.shape == baseline.shape[:-2] + baseline.shape[:-3:-1]
            hint = " It looks like a transposition." if is_swapped else ""
            return f"has the shape {got.shape}, and the baseline's has {baseline.shape}.{hint}"
        if self.is_strict and got.dtype != baseline.dtype:
            return f"has the type {got.dtype}, and the baseline's has {baseline.dtype}."
        if self.is_strict and got.xp is baseline.xp and got.place != baseline.place:
            return f"is on {got.place[1]}, and the baseline's is on {baseline.place[1]}."
        if got.is_identical(baseline) or not got.size:
            return None
        if reference is not None:
            return self._against_reference(where, *together(got, baseline, reference))
        got, baseline = together(got, baseline)
        rtol, atol = self._limits(where, baseline, TOLERANCE_OF_SIZE[baseline.float_size])
        wrong = differing(got, baseline, rtol, atol)
        if not wrong.any() or self._are_rounded_outliers(got, baseline, rtol, atol):
            return None
        return describe(wrong, got, baseline)

    def _are_rounded_outliers(self, got: Array, baseline: Array, rtol: float, atol: float) -> bool:
        """Only while the mean error is that of rounding, as a lost term is small too. `atol` keeps
        a few huge values, such as a mask's, from excusing the rest."""
        return (
            (baseline.float_size, self._rtol, self._atol) == (2, None, None)
            and errors(got, baseline)[1] <= min(rtol / 2 * mean_size(baseline), atol)
            and not differing(got, baseline, rtol, _TYPICAL_SIZES_OF_OUTLIERS * atol).any()
        )

    def _limits(self, where: str, wanted: Array, rtol: float) -> tuple[float, float]:
        if not rtol:
            return 0, 0
        if self._rtol is not None:
            rtol = float(self._rtol)
        if self._atol is not None:
            return rtol, float(self._atol)
        # A sum that cancels to almost nothing keeps the rounding error of its terms.
        typical = wanted.typical_size()
        if wanted.size < _FEW_VALUES:
            typical = self._largest_typical[where] = max(
                typical, self._largest_typical.get(where, 0)
            )
        return rtol, rtol * typical

    def _against_reference(
        self, where: str, got: Array, baseline: Array, exact: Array
    ) -> str | None:
        floors = TOLERANCE_OF_SIZE if got.size < _FEW_VALUES else _ROUNDING_OF_SIZE
        rtol, atol = self._limits(where, exact, floors[got.float_size])
        largest, mean = errors(baseline, exact) if got.float_size else (0, 0)
        wrong = differing(got, exact, rtol, atol + _TIMES_THE_BASELINES_ERROR * largest)
        if wrong.any() and (wrong := wrong & differing(got, baseline)).any():
            problem = describe(wrong, got, exact, "reference")
            return f"{problem} The baseline is off by at most {largest:.3g}."
        if not got.float_size:
            return None
        # The largest error is that of the largest values, and would excuse all the small ones.
        own, allowed = errors(got, exact)[1], _TIMES_THE_BASELINES_ERROR * mean + atol
        if own <= allowed or own <= allowed + rtol * mean_size(exact):
            return None
        return f"is off the reference by {own:.3g} on average, and the baseline's by {mean:.3g}."
