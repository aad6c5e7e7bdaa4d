"""The intrinsic mean of 10^5 points on each of the other manifolds, to 1e-8, against geomstats."""

import importlib
import importlib.util
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
from harness import Array

ACCURACY = 1e-8
ROWS = 100_000


def geometry(module: str, name: str) -> Callable[..., object]:
    found: Callable[..., object] = getattr(
        importlib.import_module(f"geomstats.geometry.{module}"), name
    )
    return found


def shapes(landmarks: int, dim: int) -> object:
    space = geometry("pre_shape", "PreShapeSpace")(landmarks, dim)
    space.equip_with_group_action("rotations")  # type: ignore[attr-defined]
    return space.equip_with_quotient()  # type: ignore[attr-defined]


def places_and_headings() -> object:
    factors = [geometry("euclidean", "Euclidean")(3), geometry("hypersphere", "Hypersphere")(2)]
    return geometry("product_manifold", "ProductManifold")(factors, point_ndim=1)


def same(points: Array) -> Array:
    return points


def projectors(bases: Array) -> Array:
    return bases @ np.swapaxes(bases, -1, -2)


def rotation_vectors(matrices: Array) -> Array:
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.from_matrix(matrices).as_rotvec())


@dataclass
class Workload:
    name: str
    manifold: dict[str, object]
    sizes: dict[str, object]
    sd: float
    peer_space: Callable[[], object]
    to_peer: Callable[[Array], Array] = same
    # Where geomstats loops over the points in Python it gets only so many, and its time is scaled.
    peer_rows: int = ROWS


WORKLOADS = [
    Workload(
        "SO(3)",
        {"name": "rotations"},
        # With rotation vectors, its fastest form, geomstats does not converge near a half turn.
        {"dim": 3, "mean": [1, 0, 0, 0, 1, 0, 0, 0, 1]},
        0.3,
        lambda: geometry("special_orthogonal", "SpecialOrthogonal")(3, point_type="vector"),
        rotation_vectors,
    ),
    Workload(
        "SO(5)",
        {"name": "rotations"},
        {"dim": 5},
        0.15,
        lambda: geometry("special_orthogonal", "SpecialOrthogonal")(5),
        peer_rows=500,
    ),
    Workload(
        "Poincare ball, 10",
        {"name": "hyperbolic"},
        {"dim": 10},
        0.3,
        lambda: geometry("poincare_ball", "PoincareBall")(10),
    ),
    Workload(
        "hyperboloid, 10",
        {"name": "hyperbolic", "layout": "hyperboloid"},
        {"dim": 10},
        0.3,
        lambda: geometry("hyperboloid", "Hyperboloid")(10),
    ),
    Workload("shapes, 8 x 2", {"name": "kendall"}, {"dim": 2}, 0.05, lambda: shapes(8, 2)),
    Workload("shapes, 8 x 3", {"name": "kendall"}, {"dim": 3}, 0.05, lambda: shapes(8, 3)),
    Workload(
        "Grassmann, 5 x 2",
        {"name": "grassmann"},
        {"dim": 5, "rank": 2},
        0.1,
        lambda: geometry("grassmannian", "Grassmannian")(5, 2),
        projectors,
        peer_rows=500,
    ),
    Workload(
        "Stiefel, 5 x 2",
        {"name": "stiefel"},
        {"dim": 5, "rank": 2},
        0.1,
        lambda: geometry("stiefel", "Stiefel")(5, 2),
        peer_rows=200,
    ),
    Workload(
        "R^3 x S^2",
        {"name": "product", "factors": [{"name": "euclidean", "columns": 3}, "sphere"]},
        {"dim": 6},
        0.3,
        places_and_headings,
    ),
]


def solve(work: Workload, folder: Path, points: Array) -> harness.Run:
    np.save(folder / "points.npy", points)
    job = {"manifold": work.manifold, "loss": "frechet", "data": {"path": "points.npy"}}
    return harness.run(job, folder, repeats=3)


def time_peer(work: Workload, folder: Path, points: Array) -> tuple[float, float]:
    """Its seconds for all the rows, and the distance between the two answers."""
    from geomstats.learning.frechet_mean import FrechetMean

    logging.disable(logging.WARNING)  # It warns whenever it takes all its steps.
    points = points[: work.peer_rows]
    ours = work.to_peer(np.array(solve(work, folder, points).result["estimate"]))
    converted = work.to_peer(points)

    def gap(theirs: Array) -> float:
        if work.manifold["name"] != "kendall":
            return float(np.linalg.norm(ours - theirs))
        left, _, right = np.linalg.svd(ours.T @ theirs)
        return float(np.linalg.norm(ours @ left @ right - theirs))

    # It is timed on the fewest steps that reach the accuracy, with no pass to find that out.
    estimator = FrechetMean(work.peer_space()).set(epsilon=0, max_iter=1)
    steps = 1
    while gap(estimator.fit(converted).estimate_) > ACCURACY and steps < 100:
        estimator.set(init_point=estimator.estimate_)
        steps += 1
    estimator.set(init_point=None, max_iter=steps)
    seconds, theirs = harness.best_of(lambda: estimator.fit(converted).estimate_, repeats=2)
    return seconds * ROWS / work.peer_rows, gap(theirs)


def generate(work: Workload, folder: Path) -> Array:
    options = work.manifold | work.sizes
    kind = f"{options.pop('name')}_normal"
    harness.generate(kind, folder / "drawn.npy", rows=ROWS, sd=work.sd, **options)
    return np.asarray(np.load(folder / "drawn.npy"))


def compare(work: Workload, folder: Path) -> list[object]:
    points = generate(work, folder)
    run = solve(work, folder, points)
    row: list[object] = [work.name, run.solve_seconds, run.process_seconds]
    if not importlib.util.find_spec("geomstats"):
        return [*row, "", "", "", ""]
    seconds, gap = time_peer(work, folder, points)
    return [*row, seconds, work.peer_rows, seconds / run.solve_seconds, gap]


def report(rows: list[list[object]]) -> None:
    harness.print_table(
        f"Means of {ROWS} points",
        [
            "",
            "solve, s",
            "process, s",
            "geomstats, s",
            "timed on rows",
            "ratio",
            "answers differ by",
        ],
        rows,
    )


def main(folder: Path) -> None:
    if not importlib.util.find_spec("geomstats"):
        print("geomstats is not installed, so it is left out")
    report([compare(work, folder) for work in WORKLOADS])
