"""Accuracy of `sketchd eval` at the default settings."""

import argparse
from pathlib import Path

from common import SETS, print_header, print_row, sketchd, split


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    options = parser.parse_args()
    print_header("data", "both stages", "sketch alone", "escalated", "calibration error", "CPU seconds")
    for name in options.sets:
        train, test = split(options.data, name)
        r = sketchd("eval", "--train", train, "--test", test)
        accuracies = (f"{100 * r[key]:.2f}" for key in ("accuracy", "sketch_accuracy"))
        print_row(name, *accuracies, f"{r['escalated']:.0%}", f"{r['ece']:.3f}", f"{r['cpu']:.1f}")


if __name__ == "__main__":
    main()
