"""Data sets, and running sketchd."""

import gzip
import json
import os
import resource
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "sketchd")
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
SETS = ["letter", "adult", "banking77", "clinc150", "sms_spam", "mnist", "fashion-mnist", "cifar10"]
SEEDS = 5
T_95 = 2.776  # Student's t with four degrees of freedom

Record = dict[str, Any]


def split(data: Path, name: str) -> tuple[Path, Path]:
    """Return a set's training file and its test file."""
    if name.endswith("mnist"):
        folder = data / "mnist" if name == "mnist" else FASHION_MNIST
        return folder / "train-images-idx3-ubyte.gz", folder / "t10k-images-idx3-ubyte.gz"
    return data / f"{name}.train.jsonl.gz", data / f"{name}.test.jsonl.gz"


def load(*paths: Path) -> list[Record]:
    return [json.loads(line) for path in paths for line in gzip.decompress(path.read_bytes()).splitlines()]


def read_idx(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the 28 by 28 images of an IDX file, and the labels beside it."""
    labels = gzip.decompress(path.with_name(path.name.replace("images-idx3", "labels-idx1")).read_bytes())
    images = np.frombuffer(gzip.decompress(path.read_bytes())[16:], np.uint8).reshape(-1, 28, 28)
    return images, np.frombuffer(labels[8:], np.uint8)


def children_cpu() -> float:
    """Return the CPU time of all child processes that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sketchd(*arguments: object) -> dict[str, Any]:
    """Run a command with --json, and return its result with its seconds under "cpu" and "wall"."""
    before, start = children_cpu(), time.perf_counter()
    output = subprocess.check_output(["sketchd", *map(str, arguments), "--json"])
    return {**json.loads(output), "cpu": children_cpu() - before, "wall": time.perf_counter() - start}


def tool(name: str, *arguments: object) -> Record:
    """Run one of the Go programs beside this file, and return the JSON that it prints, if any."""
    return dict(json.loads(subprocess.check_output([CACHE / name, *map(str, arguments)]) or "{}"))


def interval(runs: list[float]) -> str:
    """Return the mean of SEEDS runs, and its 95% interval."""
    return f"{statistics.mean(runs):.1f} ± {T_95 * statistics.stdev(runs) / SEEDS**0.5:.1f}"


def print_header(*names: str) -> None:
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
