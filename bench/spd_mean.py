"""W2: the affine-invariant mean of 10^6 SPD 3 x 3 and of 5,000 SPD 32 x 32 matrices."""

import importlib.util
from functools import partial
from pathlib import Path

import numpy as np

import harness
from harness import Array

ACCURACY = 1e-8
# Name, rows, side, and the standard deviation of each tangent coordinate.
WORKLOADS = [("W2a", 1_000_000, 3, 0.4), ("W2b", 5_000, 32, 0.15)]


def gradient_norm(points: Array, mean: Array) -> float:
    """The length of the mean log, by LAPACK."""
    whiten = np.linalg.inv(np.linalg.cholesky(mean))
    values, vectors = np.linalg.eigh(whiten @ points @ whiten.T)
    logs = (vectors * np.log(values)[:, None, :]) @ vectors.transpose(0, 2, 1)
    return float(np.linalg.norm(logs.mean(axis=0)))


def pyriemann_mean(points: Array) -> Array:
    from pyriemann.geometry.mean import mean_riemann

    return np.asarray(mean_riemann(points, tol=ACCURACY))


def compare(folder: Path, name: str, count: int, side: int, sd: float) -> None:
    data = folder / "w2.npy"
    harness.generate("spd_normal", data, rows=count, dim=side, sd=sd)
    points = np.load(data)
    run = harness.run({"manifold": "spd", "loss": "frechet", "data": {"path": data.name}}, folder)
    ours = run.solve_seconds
    gradient = gradient_norm(points, np.array(run.result["estimate"]))
    rows: list[list[object]] = [["manifork", ours, 1.0, gradient, run.process_seconds]]
    if importlib.util.find_spec("pyriemann"):
        seconds, mean = harness.best_of(partial(pyriemann_mean, points), repeats=2)
        rows.append(["pyRiemann", seconds, seconds / ours, gradient_norm(points, mean), ""])
    else:
        print("pyRiemann is not installed, so it is left out")
    harness.print_table(
        f"{name}: {count} matrices of {side} x {side}",
        ["", "solve, s", "ratio", "gradient", "process, s"],
        rows,
    )


def main(folder: Path) -> None:
    for workload in WORKLOADS:
        compare(folder, *workload)
