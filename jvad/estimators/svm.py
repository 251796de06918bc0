"""A one-class SVM with an RBF kernel: fitted by scikit-learn, scored as a matrix product."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float


class OneClassSvm(NamedTuple):
    """Arrays only, so that it passes through `jax.jit` and into a model folder as it is."""

    support_vectors: Float[np.ndarray, "vector feature"]
    weights: Float[np.ndarray, " vector"]
    """The dual coefficients, scaled to sum to 1."""
    gamma: Float[np.ndarray, ""]
    rho: Float[np.ndarray, ""]

    def score(self, features: Float[ArrayLike, "sample feature"]) -> Float[Array, " sample"]:
        """rho - w.phi(s), positive outside the normal region (Xu et al. 2015).

        This is scikit-learn's `-decision_function / (nu * n)`.
        """
        return self.rho - (jnp.exp(self._exponents(features)) * self.weights).sum(axis=1)

    def log_score(self, features: Float[ArrayLike, "sample feature"]) -> Float[Array, " sample"]:
        """log(rho / w.phi(s)): the same order and sign as `score`, which levels off at rho.

        Far from all normal samples this still tells the odd from the very odd.
        """
        exponents = self._exponents(features) + jnp.log(self.weights)
        return jnp.log(self.rho) - jax.nn.logsumexp(exponents, axis=1)

    def _exponents(self, features: ArrayLike) -> Float[Array, "sample vector"]:
        # |a - b|^2 = |a|^2 - 2ab + |b|^2 cancels badly in float32 far from the origin.
        centre = jnp.mean(self.support_vectors, axis=0)
        samples, vectors = features - centre, self.support_vectors - centre
        products = jnp.matmul(samples, vectors.T, precision="highest")
        lengths = (samples**2).sum(axis=1, keepdims=True) + (vectors**2).sum(axis=1)
        return self.gamma * (2 * products - lengths)


def fit_svm(
    features: Float[np.ndarray, "sample feature"], nu: float, sharpness: float = 1.0
) -> OneClassSvm:
    """Enclose all but a share `nu` of the samples. Gamma is `sharpness` / their total variance."""
    # Scoring needs none of scikit-learn, which takes over a second to import.
    from sklearn.svm import OneClassSVM

    variance = float(features.var(axis=0, dtype=np.float64).sum())
    gamma = sharpness / variance if variance > 0 else 1.0
    fitted = OneClassSVM(nu=nu, gamma=gamma).fit(features)
    total = nu * len(features)
    parts = (
        fitted.support_vectors_,
        fitted.dual_coef_[0] / total,
        gamma,
        fitted.offset_[0] / total,
    )
    return OneClassSvm(*(np.asarray(part, np.float32) for part in parts))
