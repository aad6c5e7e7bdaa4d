"""Runs the named benchmarks, or all of them. `./dev bench` calls this."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
import traceback
from pathlib import Path

# A benchmark is a module here with a main(folder) that may fill the folder with data.
WORKLOADS = sorted(
    {module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])}
    - {"run", "harness", "testbed"}
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(WORKLOADS)}")
    names = parser.parse_args().names or WORKLOADS
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"unknown benchmark: {', '.join(sorted(unknown))}")
    failed = []
    for name in names:
        with tempfile.TemporaryDirectory(prefix="manifork-bench-") as folder:
            try:
                importlib.import_module(name).main(Path(folder))
            except Exception:  # The others are still worth their figures.
                traceback.print_exc()
                failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
