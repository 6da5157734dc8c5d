"""The matrix kernels against OpenBLAS in float32, each on one thread."""

import argparse
import re
import subprocess
import timeit
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from common import HERE, print_header, print_row

RANK, ROUNDS = 2048, 5


def openblas(name: str, n: int) -> float:
    random = np.random.default_rng(0)
    square, tall = (np.asfortranarray(random.normal(size=(n, k)), "f") for k in (n, RANK))
    out, definite = np.zeros_like(square), np.asfortranarray(square + n * np.eye(n, dtype="f"))
    jobs: dict[str, tuple[float, Callable[[], object]]] = {
        "Product": (2 * n**3, lambda: blas.sgemm(1, square, square, 1, out, overwrite_c=True)),
        "Gram": (RANK * n**2, lambda: blas.ssyrk(1, tall, 1, out, overwrite_c=True)),
        "Cholesky": (n**3 / 3, lambda: lapack.spotrf(definite, lower=True, clean=False)),
    }
    operations, job = jobs[name.split("/")[0]]
    calls = max(int(2e10 / operations), 1)
    return operations * calls / min(timeit.repeat(job, number=calls, repeat=2)) / 1e9


def ours(name: str, n: int) -> float:
    command = ["go", "test", "-run=^$", f"-bench={name}/^{n}$", "-cpu=1", "-count=2", "-benchtime=300ms"]
    output = subprocess.check_output(command, cwd=HERE.parent / "internal/kernel", text=True)
    return max(map(float, re.findall(r"([\d.]+) GFLOP/s", output)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not read")
    parser.parse_args()
    print_header("GFLOP/s", "order", "sketchd", "OpenBLAS", "ratio")
    for title, name, orders in (
        ("matrix product", "Product/sketchd", (128, 1024)),
        ("rank-k update, ours in 16 bits", "Gram/wide", (1024, 4096)),
        ("rank-k update, ours in bytes, for tables", "Gram/small", (1024, 4096)),
        ("Cholesky", "Cholesky", (1024, 4096)),
    ):
        for n in orders:
            turns = [(ours(name, n), openblas(name, n)) for _ in range(ROUNDS)]
            a, b = map(max, zip(*turns, strict=True))
            print_row(title, n, f"{a:.0f}", f"{b:.0f}", f"{a / b:.2f}")


if __name__ == "__main__":
    main()
