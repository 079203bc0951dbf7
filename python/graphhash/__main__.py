"""The `graphhash` command."""

import argparse
from importlib.metadata import version


def main() -> None:
    parser = argparse.ArgumentParser(prog="graphhash")
    parser.add_argument("--version", action="version", version=version("graphhash"))
    parser.parse_args()


if __name__ == "__main__":
    main()
