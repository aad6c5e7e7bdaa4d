"""Times every feature on inputs that nothing was tuned to, beside its fastest peer and its bound.

MANIFORK_SURVEY selects cases by a regular expression; those of the last two tables begin with
"cross" and "growth". MANIFORK_SURVEY_SCALE multiplies the rows of every input. The tables go to
standard output. Every row goes to standard error as it is measured, with its rounds and how far
the peers' answers are from manifork's.
"""

import os
import re
import textwrap
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import harness
from harness import T
from survey import centres, commands, cross, files, growth, machine, measure, models
from survey.case import Recipe
from survey.inputs import Inputs

CASES = centres.CASES | models.CASES | files.CASES | commands.CASES
PACKAGES = ("numpy", "scipy", "scikit-learn", "polars", "h5py", "pyriemann")


def each(
    task: Callable[[str, Recipe, Inputs], T],
    names: Iterable[str],
    inputs: Inputs,
    faults: list[str],
) -> list[T]:
    done = []
    for name in names:
        try:
            done.append(task(name, CASES[name], inputs))
        except harness.RunError as error:
            faults.append(f"{name}: {error}")
    return done


def report(rows: list[measure.Row], inputs: Inputs) -> None:
    reading, multiplying = machine.speeds(machine.CORES, "")
    caption = (
        f"{sum(row.gap > 1 for row in rows)} of {len(rows)} cases miss the mark, at a scale of "
        f"{inputs.scale:g}. {machine.CORES} cores read {reading / 1e9:.0f} GB/s and multiply at "
        f"{multiplying / 1e9:.0f} GFLOP/s. The time is the solve for a fit, and else that of the "
        "reading, the writing or the command. The lead is the peer's time over it. The mark is a "
        f"lead of {measure.LEAD_OVER_PEER} or at most {measure.REACH_OF_BOUND} times the bound, "
        "and the gap is the speed-up that would meet it. A peer with † is timed on a tenth or a "
        "fifth of the rows, and scaled. "
        f"Peers: {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )
    harness.print_table(
        textwrap.fill(caption, 100),
        measure.HEADER,
        [row.cells() for row in sorted(rows, key=lambda row: -row.gap)],
    )


def report_faults(faults: list[str]) -> None:
    """Each is "case: message", and those with one message share a line."""
    cases: dict[str, list[str]] = {}
    for name, _, message in (fault.splitlines()[0].partition(": ") for fault in faults):
        cases.setdefault(message, []).append(name)
    if cases:
        print("\nRefused, failed, or answered otherwise than a peer:\n")
    for message, (first, *rest) in cases.items():
        print(f"- {first}{f' and {len(rest)} more' if rest else ''}: {message}")


def main(folder: Path) -> None:
    wanted = re.compile(os.environ.get("MANIFORK_SURVEY", "")).search
    inputs = Inputs(folder, float(os.environ.get("MANIFORK_SURVEY_SCALE", "1")))
    faults: list[str] = []
    if rows := each(measure.measure, filter(wanted, CASES), inputs, faults):
        report(rows, inputs)
        faults += [f"{row.name}: {row.fault}" for row in rows if row.fault]
    if combinations := cross.run(wanted, inputs, faults):
        cross.report(combinations)
    kinds = [name for name in growth.KINDS if wanted(f"growth {name}")]
    if grown := each(growth.grow, kinds, inputs, faults):
        harness.print_table(
            "At ten times the rows, with the ratios to before:", growth.HEADER, grown
        )
    report_faults(faults)
