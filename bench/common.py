"""Data sets, and running sketchd."""

import json
import resource
import subprocess
from pathlib import Path
from typing import Any

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
SETS = ["letter", "adult", "banking77", "clinc150", "sms_spam", "mnist", "fashion-mnist", "cifar10"]


def split(data: Path, name: str) -> tuple[Path, Path]:
    """Return a set's training file and its test file."""
    if name.endswith("mnist"):
        folder = data / "mnist" if name == "mnist" else FASHION_MNIST
        return folder / "train-images-idx3-ubyte.gz", folder / "t10k-images-idx3-ubyte.gz"
    return data / f"{name}.train.jsonl.gz", data / f"{name}.test.jsonl.gz"


def children_cpu() -> float:
    """Return the CPU time of all child processes that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sketchd(*arguments: object) -> dict[str, Any]:
    """Run a command with --json, and return its result with its CPU time under "cpu"."""
    before = children_cpu()
    output = subprocess.check_output(["sketchd", *map(str, arguments), "--json"])
    return {**json.loads(output), "cpu": children_cpu() - before}


def print_header(*names: str) -> None:
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
