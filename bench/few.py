"""Accuracy with few labels a class, and on a table and a text also without the unlabeled records."""

import argparse
from pathlib import Path

from common import SEEDS, interval, print_header, print_row, sketchd, split


def cell(data: Path, name: str, shots: int, use_unlabeled: bool) -> str:
    train, test = split(data, name)
    command = ["eval", "--train", train, "--test", test, "--shots", shots]
    setting = f"sketch.use_unlabeled={use_unlabeled}"
    runs = [100 * sketchd(*command, "--seed", seed, "--set", setting)["accuracy"] for seed in range(SEEDS)]
    return interval(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["letter", "banking77", "fashion-mnist", "mnist", "cifar10"])
    options = parser.parse_args()
    print_header("data", "unlabeled records", "5 a class", "10 a class", "50 a class")
    for name in options.sets:
        for used in (False, True) if name in ("letter", "banking77") else (True,):
            cells = [cell(options.data, name, shots, used) for shots in (5, 10, 50)]
            print_row(name, "used" if used else "not used", *cells)


if __name__ == "__main__":
    main()
