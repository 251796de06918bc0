"""Late fusion weights, learned without labels (Xu et al. 2015).

The paper's objective has a closed form: a stream's cost is the sum of the largest eigenvalues of
its features' scatter, and the weights are the negated costs projected onto the simplex.
"""

import numpy as np
from jaxtyping import Float


def subspace_energy(features: Float[np.ndarray, "sample feature"], dimensions: int) -> float:
    """The share of the variance that lies in the top principal components.

    The paper sums raw eigenvalues. Those grow with the number and width of the samples, which
    puts all the weight on one stream.
    """
    eigenvalues = np.linalg.eigvalsh(np.atleast_2d(np.cov(features, rowvar=False)))
    total = eigenvalues.sum()
    return float(eigenvalues[-dimensions:].sum() / total) if total > 0 else 1.0


def project_onto_simplex(point: Float[np.ndarray, " axis"]) -> Float[np.ndarray, " axis"]:
    """The nearest point whose coordinates are non-negative and sum to 1."""
    descending = np.sort(point)[::-1]
    shifts = (np.cumsum(descending) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - shifts[descending > shifts][-1], 0)


def fusion_weights(
    energies: Float[np.ndarray, " stream"], regularisation: float
) -> Float[np.ndarray, " stream"]:
    """Streams with less energy weigh more. More regularisation makes the weights more alike."""
    return project_onto_simplex(-energies / (2 * regularisation))
