"""Runs the named benchmarks, or all of them. `./dev bench` calls this."""

import argparse
import importlib
import tempfile
from pathlib import Path

# A benchmark is a module here with a main(folder) that may fill the folder with data.
WORKLOADS = sorted(
    path.stem for path in Path(__file__).parent.glob("*.py") if path.stem not in ("run", "harness")
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(WORKLOADS)}")
    names = parser.parse_args().names or WORKLOADS
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"unknown benchmark: {', '.join(sorted(unknown))}")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="manifork-bench-") as folder:
            importlib.import_module(name).main(Path(folder))


if __name__ == "__main__":
    main()
