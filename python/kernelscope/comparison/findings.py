"""Two profiles of a kernel side by side, with the findings that went and came."""

import re
from collections.abc import Iterator

from kernelscope._native.findings import findings
from kernelscope._native.profile import Tables
from kernelscope._native.table import Row
from kernelscope.reporting.inspection import Inspection, title
from kernelscope.reporting.model import Finding, Section, Tone, Widget

_MOST_FINDINGS_OF_A_KIND = 2
_TONES: dict[str, Tone] = {"went": "good", "came": "plain"}


def sections(old: Tables, new: Tables) -> Iterator[Section]:
    if not all(one.row_count("values") or one.row_count("sampled_kernels") for one in (old, new)):
        return
    sides = Inspection(old, findings(old)), Inspection(new, findings(new))
    pairs = [_pair(sides, headings) for headings in _matches(*(one.headings for one in sides))]
    if pairs:
        yield Section(
            "pairs",
            "Side by side",
            "The kernels with the most time. A finding may come because a larger flaw hid it.",
            [{"type": "pairs", "pairs": pairs}],
            [card for change in _TONES for card in _cards(pairs, change)],
        )


def _matches(old: list[Row], new: list[Row]) -> list[tuple[Row, Row]]:
    """By label, and then by name alone, as an edit changes the digest that ends some labels. Two
    profiles of one kernel each are a pair whatever their names."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    left, partners = list(old), {}
    for ending in ("", "#[0-9a-f]+$"):
        for at, after in enumerate(new):
            key = _key(after, ending)
            before = next((row for row in left if _key(row, ending) == key), None)
            if before and at not in partners:
                partners[at] = before
                left.remove(before)
    return [(partners[at], new[at]) for at in sorted(partners)]


def _key(heading: Row, ending: str) -> tuple[str, str, str]:
    return heading["annotation"], heading["config"], re.sub(ending, "", heading["kernel"])


def _pair(sides: tuple[Inspection, Inspection], headings: tuple[Row, Row]) -> Widget:
    """A finding has not gone if the other profile only lacks the measurements for it."""
    old, new = (side.kernel(heading) for side, heading in zip(sides, headings, strict=True))
    is_alike = sides[0].notes(old["subject"], "unseen") == sides[1].notes(new["subject"], "unseen")
    for own, other, change in ((old, new, "went"), (new, old, "came")):
        rules = {finding["rule"] for finding in other["findings"]}
        for finding in own["findings"]:
            alone = change if is_alike else "only here"
            finding["change"] = "in both" if finding["rule"] in rules else alone
    note = "The two were measured differently, so a finding may be on one side for that reason."
    return {"title": title(headings[1]), "old": old, "new": new, "note": note * (not is_alike)}


def _cards(pairs: list[Widget], change: str) -> list[Finding]:
    return [
        Finding(
            f"A finding {change}",
            f"{finding['rule']} in {pair['title']}",
            finding["evidence"],
            _TONES[change],
            finding["source"],
            link=f"{at} {finding['rule']}",
        )
        for at, pair in enumerate(pairs)
        for finding in (*pair["old"]["findings"], *pair["new"]["findings"])
        if finding["change"] == change and finding["rule"] != "at-limit"
    ][:_MOST_FINDINGS_OF_A_KIND]
