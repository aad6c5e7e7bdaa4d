"""W1: the intrinsic mean of 10^6 von Mises-Fisher points on S^99, to 1e-8."""

import importlib.util
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import harness
from harness import Array

ACCURACY = 1e-8


class Variance:
    """The mean squared angle to the rows, with the work at the last point kept for reuse."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self.at: Array | None = None

    def visit(self, x: Array) -> None:
        if self.at is None or not np.array_equal(x, self.at):
            self.at = x.copy()
            self.cosines = np.clip(self.points @ x, -1, 1)
            self.angles = np.arccos(self.cosines)
            self.stretch = self.angles / np.sqrt(1 - self.cosines**2)

    def value(self, x: Array) -> float:
        self.visit(x)
        return float(self.angles @ self.angles) / len(self.points)

    def gradient(self, x: Array) -> Array:
        self.visit(x)
        ambient: Array = self.stretch @ self.points * (-2 / len(self.points))
        return ambient - (ambient @ x) * x

    def hessian(self, x: Array, v: Array) -> Array:
        self.visit(x)
        sideways = self.stretch * self.cosines
        radial = (1 - sideways) / (1 - self.cosines**2)
        ambient: Array = (radial * (self.points @ v)) @ self.points + sideways.sum() * v
        return (ambient - (ambient @ x) * x) * (2 / len(self.points))

    def mean_curvature(self, x: Array) -> float:
        self.visit(x)
        dimension = len(x) - 1
        sideways = float(self.stretch @ self.cosines) / len(self.points)
        return 2 * (1 + (dimension - 1) * sideways) / dimension


def extrinsic_mean(points: Array) -> Array:
    total: Array = np.ones(len(points)) @ points
    return total / float(np.linalg.norm(total))


def numpy_lbfgs(points: Array, accuracy: float = ACCURACY) -> Array:
    """L-BFGS for this problem alone: no checks, no line search, the first step from the trace."""
    loss = Variance(points)
    x = extrinsic_mean(points)
    gradient = loss.gradient(x)
    scale = 1 / loss.mean_curvature(x)
    pairs: list[tuple[Array, Array]] = []
    for _ in range(50):
        q = gradient.copy()
        alphas = []
        for s, y in reversed(pairs):
            alphas.append((s @ q) / (s @ y))
            q -= alphas[-1] * y
        q *= scale
        for (s, y), alpha in zip(pairs, reversed(alphas), strict=True):
            q += (alpha - (y @ q) / (s @ y)) * s
        step = (q @ x) * x - q
        x = (x + step) / np.linalg.norm(x + step)
        # Each step here gains two digits, so the last need not be checked.
        if np.linalg.norm(step) < 100 * accuracy:
            break
        previous, gradient = gradient, loss.gradient(x)
        change = gradient - (previous - (previous @ x) * x)
        pairs.append((step, change))
        scale = float(step @ change) / float(change @ change)
    return x


def pymanopt_solver(name: str) -> Callable[[Array], Array]:
    import pymanopt

    def solve(points: Array) -> Array:
        loss = Variance(points)
        sphere = pymanopt.manifolds.Sphere(points.shape[1])
        wrap = pymanopt.function.numpy(sphere)
        problem = pymanopt.Problem(
            sphere,
            wrap(lambda x: loss.value(x)),
            riemannian_gradient=wrap(lambda x: loss.gradient(x)),
            riemannian_hessian=wrap(lambda x, v: loss.hessian(x, v)),
        )
        # The Hessian's eigenvalues are near 0.064, so this gradient is just within the accuracy.
        solver = getattr(pymanopt.optimizers, name)(min_gradient_norm=0.06 * ACCURACY, verbosity=0)
        return np.asarray(solver.run(problem, initial_point=extrinsic_mean(points)).point)

    return solve


def main(folder: Path) -> None:
    data = folder / "w1.npy"
    harness.generate("von_mises_fisher", data, rows=1_000_000, dim=100, kappa=2)
    points = np.load(data)
    optimum = numpy_lbfgs(points, 1e-15)

    peers: dict[str, Callable[[Array], Array]] = {"numpy L-BFGS": numpy_lbfgs}
    if importlib.util.find_spec("pymanopt"):
        peers["pymanopt trust regions"] = pymanopt_solver("TrustRegions")
        peers["pymanopt conjugate gradient"] = pymanopt_solver("ConjugateGradient")
    else:
        print("pymanopt is not installed, so it is left out")

    job = {"manifold": "sphere", "loss": "frechet", "data": {"path": data.name}}
    runs = {
        "manifork": harness.run(job, folder),
        "manifork, 10 shards": harness.run(job | {"shards": 10}, folder),
        "manifork, 2 ranks": harness.run(job, folder, ranks=2),
    }
    ours = runs["manifork"].solve_seconds
    rows: list[list[object]] = []
    for name, run in runs.items():
        error = float(np.linalg.norm(run.result["estimate"] - optimum))
        memory = " + ".join(f"{peak:.0f}" for peak in run.peak_megabytes)
        seconds = run.solve_seconds
        rows.append([name, seconds, seconds / ours, error, run.process_seconds, memory])
    for name, solve in peers.items():
        seconds, answer = harness.best_of(partial(solve, points))
        rows.append(
            [name, seconds, seconds / ours, float(np.linalg.norm(answer - optimum)), "", ""]
        )
    seconds, _ = harness.best_of(lambda: points @ optimum)
    rows.append(["one read of the data (BLAS)", seconds, seconds / ours, "", "", ""])
    harness.print_table(
        f"W1: {points.nbytes / 1e6:.0f} MB",
        ["", "solve, s", "ratio", "error", "process, s", "peak, MB"],
        rows,
    )
