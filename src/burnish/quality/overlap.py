"""How well labels agree with true ones."""

import numpy as np
from numpy.typing import NDArray

Overlaps = NDArray[np.int64]
"""Rows of a frame, a true label, a found label, and the pixels that those two share."""

_LEAST_OVERLAP = 0.5  # of the union. Above a half, an object can match only one other.


def overlaps(frame: int, truth: NDArray[np.int64], found: NDArray[np.int64]) -> Overlaps:
    """The pairs of labels among some pixels, except background on background."""
    either = (truth != 0) | (found != 0)
    (ours, one), (theirs, other) = (
        np.unique(labels[either], return_inverse=True) for labels in (truth, found)
    )
    pairs, counts = np.unique(one * len(theirs) + other, return_counts=True)
    rows, columns = np.divmod(pairs, max(len(theirs), 1))
    return np.stack([np.full_like(counts, frame), ours[rows], theirs[columns], counts], 1)


def overlap_scores(parts: list[Overlaps]) -> dict[str, float]:
    """Dice over the pixels, and F1 over the objects. Two empty images agree in full."""
    rows = np.concatenate(parts)
    pairs, which = np.unique(rows[:, :3], axis=0, return_inverse=True)
    shared, (in_truth, in_found) = np.bincount(which, rows[:, 3]), (pairs[:, 1:] != 0).T
    sizes, counts = [], []
    for side in (1, 2):
        objects, which = np.unique(pairs[:, [0, side]], axis=0, return_inverse=True)
        sizes.append(np.bincount(which, shared)[which])
        counts.append(int(np.count_nonzero(objects[:, 1])))
    both = in_truth & in_found
    matches = int((both & (shared > _LEAST_OVERLAP * (sum(sizes) - shared))).sum())
    return {
        "dice": _ratio(2 * shared[both].sum(), shared[in_truth].sum() + shared[in_found].sum()),
        "f1": _ratio(2 * matches, sum(counts)),
        "matched": matches,
        "missed": counts[0] - matches,
        "extra": counts[1] - matches,
    }


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 1.0
