"""How time and peak memory grow when a job has ten times the rows."""

import tempfile
from dataclasses import replace
from pathlib import Path

from survey.case import Recipe
from survey.inputs import Inputs
from survey.measure import best_timing, rounded

HEADER = ["case", "rows", "time, s", "peak, MB", "time ratio", "memory ratio"]
# One case of each kind of job, and the share of its usual size from which it grows.
KINDS = {
    "sphere 37 frechet": 1,
    "spd 6 median": 1,
    "stiefel 37 x 3 frechet": 0.3,
    "sphere 37 10^5 groups": 0.1,
    "pca 3001": 0.3,
    "logistic 37": 0.5,
    "ratings rank 10": 1,
    "gp 3 sum": 0.5,
    "gp 3 bcm": 1,
    "kde 1": 1,
    "draws 37": 1,
    "gaussian_sequence 3001": 1,
    "read csv": 1,
}


def grow(name: str, recipe: Recipe, inputs: Inputs) -> list[object]:
    usual = inputs.scaled(KINDS[name])
    before = best_timing(recipe(usual), inputs.folder)
    with tempfile.TemporaryDirectory(dir=inputs.folder) as folder:
        after = best_timing(recipe(replace(usual.scaled(10), folder=Path(folder))), inputs.folder)
    peaks = [sum(timing.run.peak_megabytes) for timing in (before, after)]
    figures = (after.seconds, peaks[1], after.seconds / before.seconds, peaks[1] / peaks[0])
    return [name, f"{after.run.result['rows']:,}", *map(rounded, figures)]
