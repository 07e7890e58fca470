"""A few texts in which every label occurs k times."""

import random
from collections import Counter
from collections.abc import Sequence


def sample_shots(texts: Sequence[Counter[str]], shots: int, seed: int) -> list[int]:
    """Pick texts, given as their counts of each label. RETURNS: Their indices, in order.

    Rare labels draw first, since their texts bring common labels along (Yang and Katiyar 2020).
    Every text that has since become needless is then given back.
    """
    totals: Counter[str] = Counter()
    holders: dict[str, list[int]] = {}
    for i in random.Random(seed).sample(range(len(texts)), len(texts)):
        totals.update(texts[i])
        for label in texts[i]:
            holders.setdefault(label, []).append(i)
    chosen: dict[int, None] = {}
    counts: Counter[str] = Counter()
    for label in sorted(totals, key=lambda label: (totals[label], label)):
        for i in holders[label]:
            if counts[label] < shots and i not in chosen:
                chosen[i] = None
                counts.update(texts[i])
    for i in list(chosen):
        if all(counts[label] - n >= shots for label, n in texts[i].items()):
            del chosen[i]
            counts.subtract(texts[i])
    return sorted(chosen)
