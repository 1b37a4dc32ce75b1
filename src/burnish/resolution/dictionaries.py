"""A PCA basis for each cluster of patches, and sparse coding in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats

# The published value, from Dong et al. (2013), which `narm` cites.
_SMOOTH_RMS = 4.0  # A patch whose high-pass detail is weaker than this is in the smooth class.

# Chosen by trial.
_CLUSTERS = 60
_TRAINING_PATCHES = 6000  # the most that k-means is fitted to
_K_MEANS_ROUNDS = 6
_PATCHES_PER_CLUSTER = 100  # A small image gets fewer clusters, so that each has about this many.


class Dictionaries(NamedTuple):
    """Patches by cluster, and the orthonormal basis of each."""

    members: list[NDArray[np.intp]]
    bases: list[Floats]

    @classmethod
    def learnt(cls, patches: Floats, details: Floats) -> Dictionaries:
        """Cluster `(patches, pixels)` by their high-pass `details`."""
        textured = np.flatnonzero(np.square(details).mean(1) > _SMOOTH_RMS**2)
        labels = np.zeros(len(patches), int)
        if count := min(_CLUSTERS, len(textured) // _PATCHES_PER_CLUSTER):
            labels[textured] = 1 + _k_means(details[textured], count)
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        return cls(members, [_principal_axes(patches[each]) for each in members])

    def analyse(self, patches: Floats) -> Floats:
        """Each patch's coefficients in its own basis."""
        return self._multiply_by_cluster(patches, self.bases)

    def synthesise(self, codes: Floats) -> Floats:
        """The inverse of `analyse`."""
        return self._multiply_by_cluster(codes, [basis.T for basis in self.bases])

    def _multiply_by_cluster(self, rows: Floats, matrices: list[Floats]) -> Floats:
        products = np.empty_like(rows)
        for members, matrix in zip(self.members, matrices, strict=True):
            products[members] = rows[members] @ matrix
        return products


def _k_means(points: Floats, count: int) -> NDArray[np.intp]:
    def nearest(rows: Floats) -> NDArray[np.intp]:
        return np.asarray((rows @ centres.T - np.square(centres).sum(1) / 2).argmax(1))

    training = points[:: len(points) // _TRAINING_PATCHES + 1]
    centres = training[np.linspace(0, len(training) - 1, count).astype(int)]
    for _ in range(_K_MEANS_ROUNDS):
        belongs = (nearest(training) == np.arange(count)[:, None]).astype(np.float32)
        # The small weight keeps the centre of an empty cluster where it is.
        centres = (belongs @ training + 1e-3 * centres) / (belongs.sum(1, keepdims=True) + 1e-3)
    return nearest(points)


def _principal_axes(patches: Floats) -> Floats:
    centred = patches - patches.mean(0, dtype=float)
    return np.linalg.eigh(centred.T @ centred)[1].astype(np.float32)
