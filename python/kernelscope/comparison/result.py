"""What `compare_profiles` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from kernelscope.comparison import views
from kernelscope.files.output import check_writable, write_file

if TYPE_CHECKING:
    import pandas as pd

    from kernelscope.files.source import FilePath
    from kernelscope.profile import Profile


class Row(NamedTuple):
    """`old` and `new` are medians, or means if a file holds no more. What is unknown is NaN."""

    annotation: str
    config: str
    kernel: str
    old: float
    new: float
    old_count: int
    new_count: int
    ratio: float
    ci95: tuple[float, float]
    verdict: str


class FunctionChange(NamedTuple):
    """Times are a function's own in one launch, and 0 where it has no samples."""

    annotation: str
    config: str
    kernel: str
    call_path: str
    old_ns: float
    new_ns: float


class PartChange(NamedTuple):
    """A part of a whole program's time. include/kernelscope/diff.h lists the kinds."""

    kind: str
    name: str
    old_ns: float
    new_ns: float


@dataclass(frozen=True)
class ProfileComparison:
    """docs/python-api.md and docs/json.md describe the members."""

    metric: str
    unit: str
    margin: float
    rows: list[Row] = field(repr=False)
    functions: list[FunctionChange] = field(repr=False)
    parts: list[PartChange] = field(repr=False)
    differences: list[str]
    withheld: bool
    notes: list[str]
    old_total_ns: float
    new_total_ns: float
    outcome: str
    reason: str
    names: tuple[str, str]
    baseline: Profile
    profile: Profile
    _labels: dict[tuple[str, str, str], str] = field(default_factory=dict, repr=False)

    def _shown_rows(self) -> list[Row]:
        """With each kernel named for people to read."""
        return [row._replace(kernel=self._labels.get(row[:3], row.kernel)) for row in self.rows]

    def to_dataframe(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows, columns=Row._fields)

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes."""
        return views.as_dict(self)

    def save(self, path: FilePath) -> None:
        """Writes the comparison as JSON."""
        check_writable(path, inputs=self.names)
        write_file(path, views.as_json(self))

    def report(self, path: FilePath) -> None:
        """Writes one self-contained HTML page, which works offline."""
        from kernelscope.comparison.page import comparison_page

        check_writable(path, inputs=self.names)
        write_file(path, comparison_page(self))

    def __str__(self) -> str:
        return views.as_text(self).rstrip("\n")
