"""ROVER: hypotheses are aligned into slots one after another, and each slot is voted on."""

from collections.abc import Sequence
from itertools import product
from statistics import fmean

Word = tuple[int, float]  # with its confidence; 0 is no word
# SCTK's costs of alignment.
_SUBSTITUTION, _GAP = 4, 3


def rover(hypotheses: Sequence[Sequence[Word]], alpha: float = 1.0, gap_confidence: float = 0.0) -> list[int]:
    """A word scores `alpha` times its share of the votes, and the rest times its mean confidence. Ties go to the
    earlier hypothesis."""
    slots: list[list[Word]] = []
    for count, words in enumerate(hypotheses):
        slots = _merge(slots, words, count, (0, gap_confidence))
    winners = []
    for slot in slots:
        votes: dict[int, list[float]] = {}
        for word, confidence in slot:
            votes.setdefault(word, []).append(confidence)
        scores = {word: alpha * len(cast) / len(slot) + (1 - alpha) * fmean(cast) for word, cast in votes.items()}
        winners.append(max(scores, key=scores.__getitem__))
    return [word for word in winners if word]


def _merge(slots: list[list[Word]], words: Sequence[Word], earlier: int, gap: Word) -> list[list[Word]]:
    seen, best = [{word for word, _ in slot} for slot in slots], {(0, 0): (0, 0, 0)}  # cost, and the step that led here
    for i, j in product(range(len(slots) + 1), range(len(words) + 1)):
        ways = []
        if i and j:
            ways.append((best[i - 1, j - 1][0] + _SUBSTITUTION * (words[j - 1][0] not in seen[i - 1]), 1, 1))
        if i:
            ways.append((best[i - 1, j][0] + _GAP * (0 not in seen[i - 1]), 1, 0))
        if j:
            ways.append((best[i, j - 1][0] + _GAP, 0, 1))
        best[i, j] = min(ways, key=lambda way: way[0], default=(0, 0, 0))
    merged, i, j = [], len(slots), len(words)
    while i or j:
        _, took_slot, took_word = best[i, j]
        merged.append([*(slots[i - 1] if took_slot else [gap] * earlier), words[j - 1] if took_word else gap])
        i, j = i - took_slot, j - took_word
    return merged[::-1]
