"""Measure the quality of the answers beside the peers. Fails if a figure misses its floor."""

import argparse
import importlib
import pkgutil
import sys

from benchmarks.quality import studies


def main() -> int:
    names = [module.name for module in pkgutil.iter_modules(studies.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(names)}; all by default")
    chosen = parser.parse_args().studies or names
    if unknown := set(chosen).difference(names):
        parser.error(f"there is no study {min(unknown)!r}")
    n_short = 0
    for name in chosen:
        print(f"# {name}")
        for figure in importlib.import_module(f"{studies.__name__}.{name}").run():
            print(figure, flush=True)
            n_short += figure.is_short()
    return int(n_short > 0)


if __name__ == "__main__":
    sys.exit(main())
