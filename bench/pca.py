"""W4: the top 10 components of 200,000 x 1,000 rows with eigenvalues 1/j, to 1e-6."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

import harness
from harness import Array

RANK = 10


def scikit_learn(rows: Array, rank: int = RANK) -> Array:
    # The fastest of its solvers here; the randomised one needs more passes for this accuracy.
    return np.asarray(PCA(rank, svd_solver="covariance_eigh").fit(rows).components_.T)


def main(folder: Path) -> None:
    harness.generate("decaying_spectrum", folder / "w4.npy", rows=200_000, dim=1000)
    job = {"manifold": {"rank": RANK}, "loss": "pca", "data": {"path": "w4.npy"}}
    ours = harness.run(job, folder)
    seconds, exact = harness.best_of(partial(scikit_learn, np.load(folder / "w4.npy")), 3)
    basis = np.array(ours.result["estimate"])
    error = float(np.linalg.norm(basis - exact @ (exact.T @ basis)))
    harness.print_table(
        "W4",
        ["", "solve, s", "ratio", "subspace error", "rounds", "process, s"],
        [
            ["manifork", ours.solve_seconds, 1, error, ours.result["rounds"], ours.process_seconds],
            ["scikit-learn", seconds, seconds / ours.solve_seconds, "", "", ""],
        ],
    )
