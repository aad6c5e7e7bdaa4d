"""Cases of what manifork writes, and of its commands other than `run`. Each is a whole process."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars

import harness
from harness import Array, Result
from survey import centres, models
from survey.case import Case, Peer, Recipe, Timing, command_line, estimate, timed, varied
from survey.inputs import Inputs
from survey.machine import Work
from survey.peers.geometry import angles, squares
from survey.peers.iteration import blocks, workers
from survey.peers.models import probabilities

Clock = Callable[[Case, Path], Timing]


def process(*words: object, output: Path | None = None) -> Clock:
    def clock(_case: Case, _folder: Path) -> Timing:
        seconds, _ = harness.best_of(
            partial(harness.call, harness.MANIFORK, *words, output=output), 1
        )
        return Timing(seconds, harness.Run({}, seconds, []))

    return clock


def moving(*paths: Path) -> Callable[[Result], Work]:
    return lambda _: Work(sum(path.stat().st_size for path in paths))


def generate(suffix: str, rows: float, inputs: Inputs) -> Case:
    count, ours = inputs.rows(rows), inputs.folder / f"made{suffix}"

    def draw(block: Array) -> None:
        np.random.Generator(np.random.SFC64()).standard_normal(out=block)
        block += 1
        block /= np.sqrt(squares(block))[:, None]

    def write() -> Array:
        points, path = np.empty((count, 37)), ours.with_stem("peer")
        with workers() as spread:
            list(spread(draw, blocks(points)))
        np.save(path, points) if suffix == ".npy" else polars.DataFrame(points).write_csv(path)
        return points[:0]

    clock = process("generate", "projected_normal", f"--rows={count}", "--dim=37", "--out", ours)
    peer = Peer("numpy" if suffix == ".npy" else "numpy, polars", lambda _: timed(write))
    return Case({}, moving(ours), [peer], difference=None, clock=clock)


def saving(recipe: Recipe, inputs: Inputs) -> Case:
    """What --out adds to a process, beside writing and syncing the same tables and bytes."""
    saved, copy = inputs.folder / "saved", inputs.folder / "copy"

    def clock(case: Case, folder: Path) -> Timing:
        shutil.rmtree(saved, ignore_errors=True)
        total = command_line(case, folder, "total", "--out", str(saved))
        return Timing(total.run.process_seconds - total.seconds, total.run)

    def write(contents: dict[str, polars.DataFrame | bytes]) -> Array:
        for name, content in contents.items():
            with (copy / name).open("wb") as file:
                file.write(content) if isinstance(content, bytes) else content.write_csv(file)
                file.flush()
                os.fsync(file.fileno())
        return np.empty(0)

    def solve(_: Result) -> tuple[float, Array]:
        copy.mkdir(exist_ok=True)
        contents = {
            path.name: polars.read_csv(path) if path.suffix == ".csv" else path.read_bytes()
            for path in saved.iterdir()
        }
        return timed(partial(write, contents))

    def work(result: Result) -> Work:
        return moving(*saved.iterdir())(result)

    return Case(recipe(inputs).job, work, [Peer("polars", solve)], difference=None, clock=clock)


def fit(case: Case, inputs: Inputs) -> tuple[Path, Result]:
    model = inputs.folder / "model"
    return model, command_line(case, inputs.folder, "total", "--out", str(model)).run.result


def tangents(centre: Array, rows: Array) -> Array:
    found, stretch = angles(rows @ centre)
    coordinates: Array = rows @ np.linalg.svd(centre[:, None])[0]
    coordinates *= stretch[:, None]
    coordinates[:, 0] = found
    return coordinates


def scores(basis: Array, rows: Array) -> Array:
    projected = rows @ basis
    return np.asarray(projected - projected.mean(axis=0))


def predict(
    recipe: Recipe, column: str, apply: Callable[[Array, Array], Array], inputs: Inputs
) -> Case:
    """The peer's first column is checked against `column`."""
    case = recipe(inputs.scaled(0.25))
    model, result = fit(case, inputs)
    rows, output = Path(case.job["data"]["path"]), inputs.folder / "predicted.csv"

    def write() -> Array:
        frame = polars.DataFrame(apply(estimate(result), np.load(rows, mmap_mode="r")))
        frame.write_csv(output.with_stem("peer"))
        return np.asarray(frame[:, 0])

    return Case(
        {},
        moving(rows, output),
        [Peer("numpy, polars", lambda _: timed(write))],
        answer=lambda _: np.asarray(polars.read_csv(output, columns=[column])[column]),
        clock=process("predict", model, rows, output=output),
    )


def recommend(inputs: Inputs) -> Case:
    """The peer ranks random factors of the same sizes, and does not leave out rated items."""
    model, result = fit(models.RATINGS(inputs), inputs)
    users, items = (int(result["metrics"][key]) for key in ("users", "items"))
    left, right = (np.random.default_rng(0).normal(size=(size, 11)) for size in (users, items))
    output = inputs.folder / "predicted.csv"

    def best(block: Array) -> polars.DataFrame:
        predicted = block @ right.T
        top = np.argpartition(predicted, -10)[:, -10:]
        return polars.DataFrame([top.ravel(), np.take_along_axis(predicted, top, 1).ravel()])

    def write() -> Array:
        with workers() as spread:
            polars.concat(spread(best, blocks(left, 8 * items))).write_csv(output.with_stem("peer"))
        return np.empty(0)

    work = Work(0, 2 * 11 * users * items)
    peer = Peer("numpy, polars", lambda _: timed(write))
    clock = process("predict", model, "--top=10", output=output)
    return Case({}, lambda _: work, [peer], difference=None, clock=clock)


def compare(inputs: Inputs) -> Case:
    """Six fits and the pooled one, beside seven of the peer's."""
    case, path = centres.MEAN(inputs), inputs.folder / "compare.json"
    plan = {"strategies": ["ilea", "allreduce", "naive"], "shards": [4, 2000]}
    path.write_text(json.dumps(case.job | {"compare": plan}))

    def solve(result: Result) -> tuple[float, Array]:
        seconds, answer = case.peers[0].measure(result, case.threads)
        return 7 * seconds, answer

    output = inputs.folder / "compared.json"
    return replace(
        case,
        work=moving(*[Path(case.job["data"]["path"])] * 7 * 3),
        peers=[Peer("numpy", solve)],
        answer=lambda _: estimate(json.loads(output.read_text())["runs"][0]),
        clock=process("compare", path, output=output),
    )


CASES: dict[str, Recipe] = {
    "generate npy": partial(generate, ".npy", 400_000),
    "generate csv": partial(generate, ".csv", 150_000),
    "--out sphere 37, 4 shards": partial(saving, varied(centres.MEAN, {"shards": 4})),
    "--out ratings": partial(saving, models.RATINGS),
    "--out draws": partial(saving, models.draws),
    "predict sphere 37": partial(predict, centres.MEAN, "distance", tangents),
    "predict pca 37": partial(predict, partial(models.components, 37), "pc1", scores),
    "predict logistic 37": partial(predict, models.LOGISTIC, "probability", probabilities),
    "predict ratings --top 10": recommend,
    "compare": compare,
    "check": lambda _: Case({}, None, clock=process("check")),
}
