"""What the default learner's search made of a rule, in words. It needs no torch."""

from collections.abc import Iterator
from typing import Literal, TypedDict


class Edit(TypedDict):
    side: str
    removed: list[str]
    added: list[str]
    hold_bars: int | None
    """None if the side is dropped."""


class Search(TypedDict):
    trades: Literal["improved", "typed", "nothing"]
    evidence: float | None
    """Of the best change, over the rule as typed. None if every one holds on too few bars."""
    needed_evidence: float
    stands_out: bool
    setups_tried: int
    typed_hold_bars: int
    edits: list[Edit]


def summary(search: Search) -> str:
    evidence, tried = search["evidence"], f"{search['setups_tried']:,}"
    if search["trades"] == "improved":
        return f"The search improved your rule on the training bars, with evidence of {evidence:g}."
    if evidence is None:
        why = "it holds on too few training bars to search"
    elif search["stands_out"]:
        why = "the best change stands out from noise, but is not expected to earn more after costs"
    else:
        why = (
            f"the best of {tried} changes has evidence of {evidence:g}, and needs more than "
            f"{search['needed_evidence']:g} to stand out from noise"
        )
    if search["trades"] == "typed":
        return f"Nothing improves your rule: {why}. It trades the rule as typed."
    return (
        f"Nothing improves your rule: {why}. As typed it did not pay its costs in training, so it stays out."
    )


def changes(search: Search) -> Iterator[str]:
    for edit in search["edits"]:
        said = [f"{verb} `{part}`" for verb in ("removed", "added") for part in edit[verb]]
        if (hold := edit["hold_bars"]) is None:
            said = ["dropped"]
        elif hold != search["typed_hold_bars"]:
            said.append(f"held {hold:,} bar{'s' * (hold > 1)} in place of {search['typed_hold_bars']:,}")
        yield f"{edit['side'].capitalize()}: {'; '.join(said) or 'as typed'}."
