"""Cases of the losses that fit a model to their rows."""

from functools import cache, partial
from pathlib import Path

import numpy as np

import gp_experts
import pca
import ratings
from harness import Array, Result
from survey.case import Case, Peer, Recipe, job_on, passes, span_difference, timed, varied
from survey.inputs import NUMBERS, Inputs, shape_of
from survey.machine import Work
from survey.peers import models

EXP_FLOPS = 25  # Of one exponential to full precision.
ITEMS = 3001
QUERIES = 400


@cache
def components(dim: int, inputs: Inputs, decay: float = 1) -> Case:
    path = inputs.generated("decaying_spectrum", NUMBERS / dim, dim=dim, decay=decay)
    rank, numbers = min(dim - 1, 6), shape_of(path)[0] * dim
    peers = [Peer.on("numpy" if dim < 500 else "ARPACK", path, partial(models.components, rank))]
    work = passes(path, 4 * numbers * rank, 20)
    if dim < 500:
        peers.append(Peer.on("scikit-learn", path, partial(pca.scikit_learn, rank=rank)))
        work = passes(path, numbers * dim, 1)
    job = job_on(path, "pca", manifold={"name": "grassmann", "rank": rank})
    return Case(job, work, peers, difference=span_difference)


@cache
def regression(family: str, features: int, inputs: Inputs) -> Case:
    # Fewer rows than features would determine nothing.
    rows = max(NUMBERS / (features + 1), 2 * features / inputs.scale)
    path = inputs.generated(
        "regression", rows, features=features, family=family, correlation=0.5, scale_ratio=30
    )
    count, loss = shape_of(path)[0], {"name": "regression", "family": family}
    if family == "linear":
        work = passes(path, count * features**2 + features**3 / 3, 1)
        return Case(job_on(path, loss), work, [Peer.on("numpy", path, models.least_squares)])
    job = job_on(path, loss | {"prior_variance": models.LOGISTIC_PRIOR_VARIANCE})
    work = passes(path, count * (4 * features + 2 * EXP_FLOPS), 8)
    return Case(job, work, [Peer.on("numpy", path, models.logistic)])


def rating_files(inputs: Inputs) -> Path:
    """A folder with train.npy and test.npy, in which users' and items' counts follow power laws."""

    def write(folder: Path) -> None:
        folder.mkdir()
        rows = max(inputs.rows(3e6), 10_000)
        ratings.write_data(folder, rows, rows // 30, items=min(ITEMS, rows // 50))

    return inputs.file("ratings", write)


@cache
def completion(rank: int, inputs: Inputs) -> Case:
    folder = rating_files(inputs)
    path = folder / "train.npy"

    def rsparse(_: Result) -> tuple[float, Array]:
        """Its time counts even where its test error is the larger."""
        seconds, rmse = ratings.rsparse(folder, 20, 6, rank, repeats=2 if rank <= 10 else 1)
        return seconds, np.array(rmse)

    loss = {"name": "matrix_completion", "range": [1, 5], "lambda": 5}
    job = job_on(
        path,
        loss,
        manifold={"name": "grassmann", "rank": rank},
        test={"path": str(folder / "test.npy")},
    )
    # Each rating enters a user's normal equations and the gradient, in floats at twice the rate.
    work = passes(path, shape_of(path)[0] * (rank + 1) * (rank + 8) / 2, 12)
    return Case(
        job,
        work,
        [Peer("rsparse", rsparse)],
        answer=lambda result: np.array(result["metrics"]["test_rmse"]),
        difference=lambda ours, theirs: float(ours / theirs - 1),
        tolerance=0.005,
    )


def process_job(rows: float, inputs: Inputs) -> tuple[Path, Path, Result]:
    """Training rows, test rows of the same function, and the job on them."""
    drawn = inputs.generated("gaussian_process", rows, dim=3)
    train = inputs.derived("train", drawn, lambda table: table[len(table) // 100 :])
    test = inputs.derived("test", drawn, lambda table: table[: len(table) // 100][:QUERIES])
    return train, test, job_on(train, gp_experts.LOSS, test={"path": str(test)})


@cache
def inducing(inputs: Inputs) -> Case:
    train, test, job = process_job(100_000, inputs)

    def solve(result: Result) -> tuple[float, Array]:
        count = int(result["metrics"]["inducing"])
        return timed(partial(models.inducing_points, np.load(train), np.load(test), count))

    def work(result: Result) -> Work:
        count = result["metrics"]["inducing"]
        return Work(0, result["rows"] * count * (2 * count + EXP_FLOPS))

    return Case(job, work, [Peer("numpy", solve)], tolerance=1e-4)


def fitted(inputs: Inputs) -> Case:
    def work(result: Result) -> Work:
        """A step of the fit takes two rounds, and forms the sums of a sample."""
        count, rows = result["metrics"]["inducing"], result["rows"]
        return Work(
            0, (rows + result["rounds"] / 2 * min(rows, 10_000)) * count * (2 * count + EXP_FLOPS)
        )

    return Case(process_job(100_000, inputs)[2] | {"loss": "gp"}, work)


def experts(inputs: Inputs) -> Case:
    train, test, job = process_job(100_000, inputs)
    rows, queries = shape_of(train)[0], shape_of(test)[0]
    shards = max(2, rows // 370)
    size = rows / shards
    work = Work(0, rows * (size**2 / 3 + size * queries + (size / 2 + queries) * EXP_FLOPS))

    def solve(_: Result) -> tuple[float, Array]:
        seconds, (mean, _variance) = gp_experts.time_scipy(train, test, shards)
        return seconds, mean

    # The two cut the rows at slightly different places.
    job |= {"strategy": "bcm", "shards": shards}
    return Case(job, lambda _: work, [Peer("SciPy", solve)], tolerance=0.02)


@cache
def density(dim: int, rows: float, inputs: Inputs) -> Case:
    path = inputs.generated("decaying_spectrum", rows, dim=dim)

    def solve(result: Result) -> tuple[float, Array]:
        grid = np.array(result["metrics"]["at"]).reshape(-1, dim)
        return timed(
            partial(models.density, np.load(path), grid, np.ravel(result["metrics"]["bandwidth"]))
        )

    def work(result: Result) -> Work:
        """On a grid, a row needs one exponential for each mark of each axis."""
        points = len(result["metrics"]["at"])
        return Work(0, result["rows"] * (2 * points + dim * points ** (1 / dim) * EXP_FLOPS))

    return Case(job_on(path, "kde"), work, [Peer("numpy", solve)])


@cache
def draws(inputs: Inputs) -> Case:
    path = inputs.generated("decaying_spectrum", 200_000, dim=37, offset=1)
    peer = Peer.on("numpy", path, partial(models.consensus_draws, 4))
    work = Work(2 * path.stat().st_size, 3 * 37**2 * shape_of(path)[0])
    return Case(job_on(path, "draws", shards=4), lambda _: work, [peer], tolerance=1e-4)


@cache
def sequence(inputs: Inputs) -> Case:
    path = inputs.generated("gaussian_sequence", 2000, coefficients=3001)
    job = {
        "loss": {"name": "gaussian_sequence", "grid": 0},
        "data": {"path": str(path), "weights": 0},
    }
    work = Work(path.stat().st_size, 99 * 3001 * 2 * EXP_FLOPS)
    return Case(job, lambda _: work, [Peer.on("numpy", path, models.sequence_posterior)])


LINEAR, LOGISTIC = (partial(regression, family, 37) for family in ("linear", "logistic"))
RATINGS = partial(completion, 10)
CASES: dict[str, Recipe] = {
    **{f"pca {dim}": partial(components, dim) for dim in (3, 37, 3001)},
    "pca 3001, flat spectrum": partial(components, 3001, decay=0),
    **{f"linear {size}": partial(regression, "linear", size) for size in (3, 37, 3001)},
    **{f"logistic {size}": partial(regression, "logistic", size) for size in (3, 37)},
    "linear 37 consensus, 2,000 shards": varied(LINEAR, {"strategy": "consensus", "shards": 2000}),
    "logistic 37 consensus, 4 shards": varied(
        LOGISTIC, {"strategy": "consensus", "shards": 4}, tolerance=0.05
    ),
    **{f"ratings rank {rank}": partial(completion, rank) for rank in (3, 10, 37)},
    "ratings rank 10, 2,000 shards": varied(RATINGS, {"shards": 2000}),
    "ratings rank 10, 2 ranks": varied(RATINGS, threads=2, ranks=2),
    "ratings rank 10, baseline": varied(RATINGS, level="baseline"),
    "gp 3 sum": inducing,
    "gp 3 sum, fitted": fitted,
    "gp 3 bcm": experts,
    "kde 1": partial(density, 1, 500_000),
    "kde 3": partial(density, 3, 100_000),
    "draws 37": draws,
    "gaussian_sequence 3001": sequence,
}
