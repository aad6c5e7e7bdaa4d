"""Cases of the losses whose rows are points of a manifold."""

from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

import spd_mean
import sphere_mean
from harness import Array, Result
from survey.case import Case, Peer, Recipe, job_on, library, passes, span_difference, varied
from survey.inputs import NUMBERS, Inputs, shape_of
from survey.machine import KERNELS, Work
from survey.peers import centres, geometry

DELTA = 0.5
GROUPS = 100_000
# The extrinsic means that are not the projection of a sum.
BY_EIGENVECTORS = {"grassmann": centres.chordal_subspace, "kendall": centres.procrustes_shape}
# The job's loss, a row's pull in the peer, and the most passes that the bound allows.
LOSSES: dict[str, tuple[Result, centres.Pull | None, int]] = {
    "frechet": ({"name": "frechet"}, np.ones_like, 5),
    "extrinsic": ({"name": "frechet", "distance": "extrinsic"}, None, 1),
    "median": ({"name": "median"}, lambda squared: 1 / np.sqrt(squared), 6),
    "huber": (
        {"name": "huber", "delta": DELTA},
        lambda squared: np.minimum(1, DELTA / np.sqrt(squared)),
        6,
    ),
}


@dataclass(eq=False)
class Space:
    name: str  # Of the manifold.
    peer: type[geometry.Points]
    sizes: Result  # For the generator.
    rows: float
    # Of one log, beyond the 4 a number that any pass takes. An eigendecomposition of side n and the
    # products around it count as 13 n^3.
    flops: float = 0
    peer_share: float = 1
    options: Result = field(default_factory=dict)

    def points(self, inputs: Inputs) -> Path:
        plain = self.name in ("sphere", "euclidean")
        kind = "projected_normal" if plain else f"{self.name}_normal"
        return inputs.generated(kind, self.rows, **self.sizes, **self.options)


def spd(
    side: int, rows: float, peer: type[geometry.Points] = geometry.Affine, **options: str
) -> Space:
    return Space("spd", peer, {"dim": side}, rows, 13 * side**3, 0.1, options)


def frames(name: str, dim: int, rank: int, rows: float) -> Space:
    sizes, products = {"dim": dim, "rank": rank}, 4 * dim * rank**2
    if name == "grassmann":
        return Space(name, geometry.Grassmann, sizes, rows, products + 13 * rank**3, 0.2)
    return Space(name, geometry.Stiefel, sizes, rows, products + 3 * 13 * (2 * rank) ** 3, 0.1)


FACTORS = [{"name": "euclidean", "columns": 3}, "sphere"]
SPACES = {
    **{
        f"{name} {dim}": Space(name, peer, {"dim": dim, "sd": 0.5}, NUMBERS / dim)
        for name, peer in (("sphere", geometry.Sphere), ("euclidean", geometry.Euclidean))
        for dim in (3, 37, 3001)
    },
    "spd 6": spd(6, 200_000),
    "spd 37": spd(37, 4000),
    "spd bures 6": spd(6, 200_000, geometry.Bures, metric="bures"),
    # Its decompositions are made once, and not in each pass.
    "spd log_euclidean 6": replace(
        spd(6, 200_000, geometry.LogEuclidean, metric="log_euclidean"), flops=13 * 6**3 / 4
    ),
    "rotations 3": Space("rotations", geometry.Rotations, {"dim": 3}, 2e6),
    "rotations 6": Space("rotations", geometry.Rotations, {"dim": 6}, 100_000, 13 * 6**3, 0.1),
    "hyperbolic 37": Space("hyperbolic", geometry.Ball, {"dim": 37}, NUMBERS / 37),
    "kendall 37 x 2": Space("kendall", geometry.Shapes, {"landmarks": 37}, 300_000, 300),
    "kendall 37 x 3": Space(
        "kendall", geometry.Shapes, {"landmarks": 37, "dim": 3}, 100_000, 1700, 0.1
    ),
    "grassmann 37 x 3": frames("grassmann", 37, 3, 100_000),
    "stiefel 37 x 3": frames("stiefel", 37, 3, 20_000),
    "product 3 + 34": Space(
        "product",
        geometry.PlaceAndDirection,
        {"dim": 37},
        NUMBERS / 37,
        options={"factors": FACTORS},
    ),
}


@cache
def centre(space: Space, loss: str, inputs: Inputs) -> Case:
    path = space.points(inputs)
    options, pull, most = LOSSES[loss]
    flops = shape_of(path)[0] * (space.flops if pull else 0) + 4 * np.prod(shape_of(path))
    peers = [Peer.on("numpy", path, partial(centres.centre, space.peer, pull))]
    if loss == "frechet" and issubclass(space.peer, geometry.Euclidean):
        peers = [Peer.on("numpy", path, partial(centres.centre, space.peer, None))]
        most, flops = 1, flops + 3 * shape_of(path)[0] * space.flops
    if loss == "frechet" and space.peer is geometry.Sphere:
        peers.append(Peer.on("numpy L-BFGS", path, sphere_mean.numpy_lbfgs))
    if loss == "frechet" and space.peer is geometry.Affine:
        peers.append(Peer.on("pyRiemann", path, spd_mean.pyriemann_mean))
    if loss == "extrinsic" and space.name in BY_EIGENVECTORS:
        peers = [Peer.on("numpy", path, BY_EIGENVECTORS[space.name])]
    job = job_on(path, options, manifold={"name": space.name, **space.options})
    case = Case(job, passes(path, float(flops), most), peers, space.peer_share)
    return (
        replace(case, difference=span_difference)
        if space.name in ("grassmann", "kendall")
        else case
    )


def recipe(space: str, loss: str = "frechet") -> Recipe:
    return partial(centre, SPACES[space], loss)


def floats(inputs: Inputs) -> Case:
    path = inputs.derived(
        "floats", SPACES["sphere 37"].points(inputs), lambda rows: rows.astype(np.float32)
    )
    peer = Peer.on("numpy", path, partial(centres.centre, geometry.Sphere, np.ones_like))
    return Case(job_on(path, "frechet", manifold="sphere"), passes(path, 0, 5), [peer])


def with_column(inputs: Inputs, role: str, count: int) -> tuple[Path, Result]:
    """Points on a sphere, each with a number from 1 to `count` in that role."""

    def append(rows: Array) -> Array:
        return np.column_stack([rows, 1 + np.random.default_rng(0).permutation(len(rows)) % count])

    path = inputs.derived(role, SPACES["sphere 37"].points(inputs), append)
    return path, {"manifold": "sphere", "loss": "frechet", "data": {"path": str(path), role: 37}}


def weights(inputs: Inputs) -> Case:
    path, job = with_column(inputs, "weights", 3)
    return Case(job, passes(path, 0, 5), [Peer.on("numpy", path, centres.weighted_direction)])


def groups(inputs: Inputs) -> Case:
    count = max(10, round(GROUPS * inputs.scale))
    path, job = with_column(inputs, "group_by", count)

    def estimates(result: Result) -> Array:
        return np.array([result["groups"][str(1 + k)]["estimate"] for k in range(count)])

    # One read and one write bring a group's rows together, and its passes are then in cache.
    work = Work(3 * path.stat().st_size)
    return Case(
        job, lambda _: work, [Peer.on("numpy", path, centres.directions_by_group)], answer=estimates
    )


@cache
def region(inputs: Inputs) -> Case:
    def covariance(result: Result) -> Array:
        basis = np.array(result["uncertainty"]["basis"])
        return np.asarray(basis.T @ result["uncertainty"]["covariance"] @ basis)

    path = SPACES["sphere 37"].points(inputs)
    work = Work(4 * path.stat().st_size, 2 * 37**2 * shape_of(path)[0])
    job = job_on(path, "frechet", manifold="sphere", uncertainty={})
    peer = Peer.on("numpy", path, centres.direction_covariance)
    return Case(job, lambda _: work, [peer], answer=covariance, tolerance=1e-4)


MEAN = recipe("sphere 37")
CASES: dict[str, Recipe] = {
    **{f"{space} frechet": recipe(space) for space in SPACES if space != "euclidean 37"},
    **{
        f"{space} median": recipe(space, "median")
        for space in (
            "sphere 3",
            "euclidean 3",
            "spd 6",
            "rotations 3",
            "stiefel 37 x 3",
        )
    },
    "sphere 37 huber": recipe("sphere 37", "huber"),
    **{f"{space} extrinsic": recipe(space, "extrinsic") for space in ("sphere 3", "sphere 37")},
    "sphere 37 float32": floats,
    "sphere 37 weights": weights,
    "sphere 37 10^5 groups": groups,
    "sphere 37 uncertainty": region,
    "sphere 37 consensus, 4 shards": varied(
        region, {"strategy": "consensus", "shards": 4}, tolerance=0.01
    ),
    "sphere 37 2,000 shards": varied(MEAN, {"shards": 2000}),
    "sphere 37 1 thread": varied(MEAN, threads=1),
    "sphere 37 2 ranks": varied(MEAN, threads=2, ranks=2),
    "sphere 37 library": varied(MEAN, clock=library),
    **{
        f"{space} {level}": varied(recipe(space), level=level)
        for space in ("sphere 37", "spd 6")
        for level in KERNELS
    },
}
