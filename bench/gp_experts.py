"""W5: 200 Gaussian process experts of 500 points in 4 dimensions, at 1,000 test points."""

import multiprocessing
import os
from functools import partial
from pathlib import Path

import numpy as np
import scipy
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

import harness
from harness import Array

EXPERTS, ROWS, INPUTS, QUERIES = 200, 500, 4, 1000
LENGTH, NOISE = 0.3, 0.01
LOSS = {
    "name": "gp",
    "standardize": False,
    "length_scale": LENGTH,
    "variance": 1,
    "noise_variance": NOISE,
}
PROCESSES = 2


def rbf(left: Array, right: Array) -> Array:
    """In place, and in the column order that LAPACK takes without a copy."""
    matrix: Array = cdist(right, left, "sqeuclidean")
    matrix *= -0.5 / LENGTH**2
    np.exp(matrix, out=matrix)
    return matrix.T


def committee_sums(train: Path, test: Path, experts: int, worker: int) -> Array:
    """The sums of precision times mean, and of precision gained, over one worker's experts."""
    shards = np.array_split(np.load(train, mmap_mode="r"), experts)
    queries = np.load(test)[:, :-1]
    sums = np.zeros((2, len(queries)))
    for rows in shards[worker::PROCESSES]:
        inputs = rows[:, :-1]
        covariance = rbf(inputs, inputs)
        covariance[np.diag_indices(len(rows))] += NOISE
        lower = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        whiten = partial(solve_triangular, lower, lower=True, check_finite=False)
        cross = whiten(rbf(inputs, queries), overwrite_b=True)
        precision = 1 / (1 - np.einsum("ij,ij->j", cross, cross))
        sums += [precision * (whiten(rows[:, -1]) @ cross), precision - 1]
    return sums


def time_scipy(train: Path, test: Path, experts: int) -> tuple[float, Array]:
    """On processes that are already running, with one BLAS thread each."""
    environment = os.environ.copy()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool(PROCESSES) as pool:
        os.environ.clear()
        os.environ.update(environment)
        work = partial(pool.map, partial(committee_sums, train, test, experts), range(PROCESSES))
        seconds, parts = harness.best_of(work, repeats=4)
    weighted, gained = np.sum(parts, axis=0)
    return seconds, np.array([weighted / (1 + gained), 1 / (1 + gained)])


def main(folder: Path) -> None:
    everything = folder / "all.npy"
    harness.generate("gaussian_process", everything, rows=EXPERTS * ROWS + QUERIES, dim=INPUTS)
    rows = np.load(everything)
    np.save(folder / "train.npy", rows[:-QUERIES])
    np.save(folder / "test.npy", rows[-QUERIES:])

    job = {
        "loss": LOSS,
        "strategy": "bcm",
        "data": {"path": "train.npy"},
        "test": {"path": "test.npy"},
        "shards": EXPERTS,
    }
    runs = {
        "manifork": harness.run(job, folder),
        "manifork, 2 ranks": harness.run(job, folder, ranks=2, repeats=2),
    }
    peer_seconds, reference = time_scipy(folder / "train.npy", folder / "test.npy", EXPERTS)

    ours = runs["manifork"].solve_seconds
    table: list[list[object]] = []
    for name, run in runs.items():
        answer = [run.result["estimate"], run.result["uncertainty"]["variance"]]
        error = float(np.abs(np.array(answer) - reference).max())
        memory = " + ".join(f"{peak:.0f}" for peak in run.peak_megabytes)
        seconds = run.solve_seconds
        table.append([name, seconds, seconds / ours, error, run.process_seconds, memory])
    peer = f"SciPy {scipy.__version__}, {PROCESSES} processes"
    table.append([peer, peer_seconds, peer_seconds / ours, "", "", ""])
    harness.print_table(
        f"W5: {EXPERTS} experts of {ROWS} points, {QUERIES} predictions",
        ["", "solve, s", "ratio", "gap to SciPy", "process, s", "peak, MB"],
        table,
    )
