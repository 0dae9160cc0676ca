"""ROVER: hypotheses are aligned into slots one after another, and each slot is voted on."""

from collections.abc import Sequence
from statistics import fmean

Word = tuple[int, float]  # with its confidence
Slot = list[Word]  # what each hypothesis has in one place
Cell = tuple[int, int]  # how many slots and how many words are aligned so far
NO_WORD = 0
# SCTK's costs of alignment.
_SUBSTITUTION_COST = 4
_GAP_COST = 3


def rover(hypotheses: Sequence[Sequence[Word]], alpha: float = 1.0, gap_confidence: float = 0.0) -> list[int]:
    """The words that win their slots. Ties go to the earlier hypothesis."""
    slots: list[Slot] = []
    for earlier, words in enumerate(hypotheses):
        slots = _merge(slots, words, earlier, (NO_WORD, gap_confidence))
    winners = [_vote(slot, alpha) for slot in slots]
    return [word for word in winners if word != NO_WORD]


def _vote(slot: Slot, alpha: float) -> int:
    """A word scores alpha * its share of the votes + (1 - alpha) * its mean confidence."""
    confidences: dict[int, list[float]] = {}
    for word, confidence in slot:
        confidences.setdefault(word, []).append(confidence)

    def score(word: int) -> float:
        return alpha * len(confidences[word]) / len(slot) + (1 - alpha) * fmean(confidences[word])

    return max(confidences, key=score)


def _merge(slots: list[Slot], words: Sequence[Word], earlier: int, gap: Word) -> list[Slot]:
    """Add a hypothesis to the slots of the `earlier` ones."""
    previous = _align(slots, words)
    merged = []
    i, j = len(slots), len(words)
    while i or j:
        i_before, j_before = previous[i, j]
        slot = slots[i_before] if i_before < i else [gap] * earlier
        word = words[j_before] if j_before < j else gap
        merged.append([*slot, word])
        i, j = i_before, j_before
    return merged[::-1]


def _align(slots: list[Slot], words: Sequence[Word]) -> dict[Cell, Cell]:
    """Edit distance, in which what a slot already has costs nothing. Returns each cell's cheapest predecessor."""
    costs = {(0, 0): 0}
    previous = {}
    for i in range(len(slots) + 1):
        in_slot = {word for word, _ in slots[i - 1]} if i else set()
        for j in range(len(words) + 1):
            ways = {}
            if i and j:
                word, _ = words[j - 1]
                ways[i - 1, j - 1] = costs[i - 1, j - 1] + (0 if word in in_slot else _SUBSTITUTION_COST)
            if i:
                ways[i - 1, j] = costs[i - 1, j] + (0 if NO_WORD in in_slot else _GAP_COST)
            if j:
                ways[i, j - 1] = costs[i, j - 1] + _GAP_COST
            if ways:
                cheapest = min(ways, key=ways.__getitem__)
                previous[i, j] = cheapest
                costs[i, j] = ways[cheapest]
    return previous
