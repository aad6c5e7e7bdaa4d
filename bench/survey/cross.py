"""Every loss x manifold x strategy that manifork accepts, by command line and by library."""

import itertools
import json
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import harness
from survey import centres, measure, models
from survey.case import Case, Recipe, command_line, library, varied
from survey.centres import SPACES, frames
from survey.inputs import Inputs
from survey.machine import Work
from survey.peers import geometry

MODERATE = 0.02  # Of the size of the other cases.
SMALL = 1e-6  # Which leaves the fewest rows that an input can have.
ROWS_SHOWN = 8

# An input for each manifold, and for each loss whose rows are not points.
POINTS = {
    "euclidean": SPACES["euclidean 37"],
    "sphere": SPACES["sphere 37"],
    "spd": SPACES["spd 6"],
    "rotations": replace(SPACES["rotations 6"], rows=40_000),
    "hyperbolic": SPACES["hyperbolic 37"],
    "product": SPACES["product 3 + 34"],
    "kendall": centres.Space("kendall", geometry.Shapes, {"landmarks": 7}, 500_000, 60),
    "grassmann": frames("grassmann", 6, 2, 100_000),
    "stiefel": frames("stiefel", 6, 2, 20_000),
}
MODELS: dict[str, dict[str, Recipe]] = {
    "pca": {"pca": partial(models.components, 37)},
    "regression": {"linear": models.LINEAR, "logistic": models.LOGISTIC},
    "matrix_completion": {"ratings": models.RATINGS},
    "gp": {"gp": models.inducing},
    "kde": {"kde": partial(models.density, 1, 500_000)},
    "draws": {"draws": models.draws},
    "gaussian_sequence": {"gaussian_sequence": models.sequence},
}


def accepted(case: Case, inputs: Inputs) -> bool:
    path = inputs.folder / "candidate.json"
    path.write_text(json.dumps(case.job))
    try:
        harness.call(harness.MANIFORK, "validate", path)
    except harness.RunError:
        return False
    return True


def problems(plugins: list[harness.Result]) -> Iterator[tuple[str, str, Recipe]]:
    """Each loss on each manifold: what its rows are, its name, and its case."""
    for loss in (plugin["name"] for plugin in plugins if plugin["kind"] == "loss"):
        if loss in MODELS:  # Each of these works on one manifold.
            yield from ((name, name, recipe) for name, recipe in MODELS[loss].items())
            continue
        forms = [form for form, (options, *_) in centres.LOSSES.items() if options["name"] == loss]
        manifolds = [plugin["name"] for plugin in plugins if plugin["kind"] == "manifold"]
        for form, manifold in itertools.product(forms or [loss], manifolds):
            yield manifold, f"{manifold} {form}", partial(centres.centre, POINTS[manifold], form)


def strategies(plugins: list[harness.Result]) -> list[str]:
    found = [plugin for plugin in plugins if plugin["kind"] == "strategy"]
    return [name for plugin in found for name in (plugin["name"], *plugin["presets"])]


@dataclass
class Combination:
    subject: str
    row: measure.Row
    default_seconds: float  # Of the loss's own strategy.
    library_seconds: float
    small_seconds: float


def time_combination(
    name: str, case: Case, base: measure.Row, inputs: Inputs
) -> tuple[measure.Row, float]:
    timing, called = command_line(case, inputs.folder), library(case, inputs.folder)
    result = timing.run.result
    # A region takes two sums of outer products, which a point estimate does not.
    side = len((result.get("uncertainty") or {}).get("covariance") or [])
    region = Work(0, 2 * side**2 * result["rows"]).seconds(case.threads, "")
    row = replace(base, name=name, timing=timing, bound=(base.bound or 0) + region, fault="")
    if result["estimate"] != called.run.result["estimate"]:
        row.fault = "the library's estimate is not the command line's"
    return row, called.seconds


def run(wanted: Callable[[str], object], inputs: Inputs, faults: list[str]) -> list[Combination]:
    plugins = json.loads(harness.call(harness.MANIFORK, "plugins", "--json"))
    small, moderate = Inputs(inputs.folder, SMALL), inputs.scaled(MODERATE)
    done = []
    for subject, problem, recipe in problems(plugins):
        base = None
        for strategy in strategies(plugins):
            name = f"cross {problem} {strategy}"
            shards = {} if subject == "gaussian_sequence" else {"shards": 4}
            combined = varied(recipe, {"strategy": strategy, **shards})
            if not wanted(name) or not accepted(combined(small), small):
                continue
            try:
                if not base:
                    base = measure.measure(
                        f"cross {problem}", varied(recipe, shards, peer_share=1), moderate
                    )
                    faults += [f"{base.name}: {base.fault}"] if base.fault else []
                least, _ = time_combination(name, combined(small), base, small)
                row, called = time_combination(name, combined(moderate), base, moderate)
            except harness.RunError as error:
                faults.append(f"{name}: {error}")
                continue
            faults += [f"{name}: {one.fault}" for one in (least, row) if one.fault]
            done.append(
                Combination(
                    subject, row, base.timing.seconds, called, least.timing.run.process_seconds
                )
            )
            measure.log(row, f"library {called:.2g}", f"small {done[-1].small_seconds:.2g}")
    return done


def report(done: list[Combination]) -> None:
    worst: dict[str, Combination] = {}
    for one in sorted(done, key=lambda one: -one.row.gap):
        worst.setdefault(one.subject, one)
    small = sorted(one.small_seconds for one in done)
    caption = (
        f"All {len(done)} combinations of loss, manifold and strategy, on 4 shards at {MODERATE:g} "
        f"of the size: {sum(one.row.gap <= 1 for one in done)} meet the mark. The peer gives the "
        "pooled estimate and no region. On the smallest inputs a process takes "
        f"{small[len(small) // 2]:.2g} s at the median and {small[-1]:.2g} s at most. The worst, "
        "one for each manifold or model:"
    )
    harness.print_table(
        textwrap.fill(caption, 100),
        [*measure.HEADER, "default strategy, s", "library call, s"],
        [
            [*one.row.cells(), *map(measure.rounded, (one.default_seconds, one.library_seconds))]
            for one in list(worst.values())[:ROWS_SHOWN]
        ],
    )
