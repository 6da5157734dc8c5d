"""The experiments of Jiang et al., "Few-Shot Non-Parametric Learning with Deep Latent Variable Model"."""

import argparse
import hashlib
import json
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from common import SEEDS, interval, print_header, print_row, read_idx, sketchd, split, tool

SETS = ["mnist", "fashion-mnist", "cifar10"]
CODERS = ["nelbo", "bitswap", "bbans"]
CLASSICAL = ["gzip", "bz2", "lzma", "webp", "png"]
Lengths = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    seconds: int
    queries: int
    references: int

    def model(self, name: str, layers: int) -> Path:
        path = self.folder / f"{name}-{layers}.latent"
        if not path.exists():
            settings = ["--time", f"{self.seconds}s", "--set", f"latent.layers={layers}"]
            sketchd("train", "-o", path, *settings, split(self.data, name)[0])
        return path


def lengths(bench: Bench, name: str, layers: int = 2, **flags: object) -> Lengths:
    train, test = split(bench.data, name)
    defaults = {"train": train, "test": test, "queries": bench.queries, "shots": bench.references}
    arguments = [f"-{key}={value}" for key, value in {"model": bench.model(name, layers), **defaults, **flags}.items()]
    kept = bench.folder / f"{name}-{hashlib.sha256(repr(arguments).encode()).hexdigest()[:12]}.json"
    if not kept.exists():
        kept.write_text(json.dumps(tool("lengths", *arguments)))
    return {**json.loads(kept.read_text()), "k": 3 if name == "cifar10" else 2}  # as in the paper


def accuracy(found: Lengths, shots: int, distance: str = "ncd") -> tuple[float, float]:
    """Return the blind accuracy and that under the paper's tie rule, over up to five disjoint sets of references."""
    x, y = np.array(found["queries"]["bits"])[:, None], np.array(found["references"]["bits"])
    joint, labels = np.array(found["joint"]), np.array(found["references"]["labels"])
    distances = {
        "ncd": (joint - np.minimum(x, y)) / np.maximum(x, y),
        "cdm": joint / (x + y),
        "clm": 1 - (x + y - joint) / joint,
    }[distance]
    members = np.array([np.flatnonzero(labels == label) for label in np.unique(labels)])
    blind, lenient = [], []
    for trial in range(min(5, members.shape[1] // shots)):
        chosen = np.sort(members[:, trial * shots : (trial + 1) * shots], axis=None)
        for truth, row in zip(found["queries"]["labels"], distances[:, chosen], strict=True):
            votes = Counter(labels[chosen[np.argsort(row, kind="stable")[: found["k"]]]])
            winner, most = votes.most_common(1)[0]  # of tied labels, the nearest
            blind.append(winner == truth)
            lenient.append(votes[truth] == most)  # the paper's code counts a tie as right if any tied label is
    return 100 * float(np.mean(blind)), 100 * float(np.mean(lenient))


def cell(found: Lengths, shots: int, distance: str = "ncd") -> str:
    return "{:.1f} / {:.1f}".format(*accuracy(found, shots, distance))


def bit_rates(bench: Bench) -> None:
    print_header("data", "nELBO", "BB-ANS", "Bit-Swap", "initial bits, BB-ANS", "initial bits, Bit-Swap")
    for name in SETS:
        bound = np.mean(lengths(bench, name, shots=1, queries=10_000, aggregate="conditional")["queries"]["bits"])
        r = lengths(bench, name, shots=0, queries=1000)
        nets = [f"{r[coder]['net'] / r['nelbo'] - 1:+.1%}" for coder in ("bbans", "bitswap")]
        initials = [f"{r[coder]['initial']:.0f}" for coder in ("bbans", "bitswap")]
        print_row(name, f"{bound / r['values']:.3f}", *nets, *initials)


def rule(bench: Bench) -> None:
    """The paper's rule through `sketchd eval`. Each seed draws its own references and its own test images."""
    train, test = split(bench.data, "mnist")
    images, labels = read_idx(test)
    settings = {
        "latent.file": bench.model("mnist", 2),
        "npclv.compressor": "nelbo",
        "npclv.aggregate": "avg",
        "npclv.shortlist": 0,
        "escalation.mode": "always",
        "escalation.combine": "replace",
        "sketch.use_unlabeled": False,
    }
    command = ["eval", "--train", train, *(f"--set={key}={value}" for key, value in settings.items())]
    print_header("labels a class", "blind accuracy", "seconds of the fastest run")
    for shots in (5, 50):
        runs, seconds = [], []
        for seed in range(SEEDS):
            with tempfile.TemporaryDirectory() as folder:
                chosen = np.random.default_rng(seed).choice(len(labels), bench.queries, replace=False)
                np.save(f"{folder}/test.npy", images[chosen])
                np.save(f"{folder}/test.labels.npy", labels[chosen])
                result = sketchd(*command, "--test", f"{folder}/test.npy", "--shots", shots, "--seed", seed)
            runs.append(100 * result["accuracy"])
            seconds.append(result["wall"])
        print_row(shots, interval(runs), f"{min(seconds):.0f}")


def by_shots(bench: Bench) -> None:
    print_header("data", "coder", "5 a class", "10 a class", "50 a class")
    for name in SETS:
        for coder in CODERS:
            print_row(name, coder, *(cell(lengths(bench, name, compressor=coder), shots) for shots in (5, 10, 50)))


def by_distance(bench: Bench) -> None:
    print_header("data", "compressor", "bits a value", "ncd", "clm", "cdm")
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for name, axes in zip(SETS, figure.subplots(1, len(SETS)), strict=True):
        axes.set(title=name, xlabel="bits a value", ylabel="blind accuracy, %")
        axes.margins(0.15)
        for compressor in [*CLASSICAL, *CODERS[1:]]:
            found = lengths(bench, name, compressor=compressor)
            point = np.mean(found["queries"]["bits"]) / found["values"], accuracy(found, bench.references)[0]
            cells = (cell(found, bench.references, distance) for distance in ("ncd", "clm", "cdm"))
            print_row(name, compressor, f"{point[0]:.2f}", *cells)
            axes.plot(*point, "o", color="C1" if compressor in CODERS else "C0")
            if compressor != "bbans":  # it lies next to Bit-Swap
                label = "bitswap, bbans" if compressor in CODERS else compressor
                axes.annotate(label, point, xytext=(4, 3), textcoords="offset points")
    figure.savefig(Path(__file__).parent.parent / "docs/bit-rate.png", dpi=80)


def ablations(bench: Bench) -> None:
    print_header("cifar10 with Bit-Swap", "10 a class")
    for layers in (1, 2, 8):
        print_row(
            f"{layers} latent layers", cell(lengths(bench, "cifar10", layers, compressor="bitswap", shots=10), 10)
        )
    for aggregate in ("min", "max", "concat", "gray-avg", "conditional"):
        print_row(aggregate, cell(lengths(bench, "cifar10", compressor="bitswap", aggregate=aggregate, shots=10), 10))


def axioms(bench: Bench) -> None:
    """Print the share of cases in which each axiom of a normal compressor holds, within log2 of the length."""
    print_header("mnist with BB-ANS", "idempotency", "symmetry", "monotonicity", "distributivity")
    for aggregate in ("avg", "min", "max", "concat"):
        # With every class of the training file as both queries and references, some images are in both.
        train = split(bench.data, "mnist")[0]
        found = lengths(bench, "mnist", compressor="bbans", aggregate=aggregate, test=train, queries=40, shots=10)
        rows = [found["references"]["bits"].index(bits) for bits in found["queries"]["bits"]]
        c, joint = np.array(found["queries"]["bits"]), np.array(found["joint"])[:, rows]
        slack = np.log2(joint.max())
        holds = [
            abs(np.diag(joint) - c) <= slack,
            abs(joint - joint.T) <= slack,
            joint >= c[:, None] - slack,
            joint[:, :, None] + c <= joint[:, None, :] + joint[None, :, :] + slack,
        ]
        print_row(aggregate, *(f"{cases.mean():.0%}" for cases in holds))


def main() -> None:
    tables = {table.__name__: table for table in (bit_rates, rule, axioms, by_shots, by_distance, ablations)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--keep", type=Path, help="folder from which a run of the same code resumes")
    parser.add_argument("--seconds", type=int, default=600, help="of training for each model")
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--references", type=int, default=100, help="a class; at least 50")
    o = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(o.data.resolve(), (o.keep or Path(scratch)).resolve(), o.seconds, o.queries, o.references)
        for name in o.tables:
            print(f"\n{name}; accuracies are blind / under the paper's tie rule\n")
            tables[name](bench)


if __name__ == "__main__":
    main()
