"""sketchd's first stage in NumPy and PyTorch: the same features and discriminant, in float32 batches."""

import json
import tempfile
from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_factor, cho_solve

from common import Record, sketchd
from learner import Task, pixels, words

Floats = NDArray[np.float32]
Features = Callable[[list[Record]], Floats]


def fourier(task: Task, spec: Record) -> Features:
    numeric = [field for field in spec["fields"] if "center" in field]
    center, scale = (np.concatenate([field[key] for field in numeric]).astype("f") for key in ("center", "scale"))
    values = itemgetter(*(field["name"] for field in numeric))
    categories = task.columns()[1] if task.kind == "table" else {}
    random = np.random.default_rng(0)
    codes = {name: {value: i + 1 for i, value in enumerate(seen)} for name, seen in categories.items()}
    corners = [random.choice(np.array([-0.25, 0.25], "f"), (len(seen) + 1, 16)) for seen in categories.values()]
    settings, spans = spec["fourier"], np.cumsum([0] + [1] * len(center) + [16] * len(corners))
    omega = random.normal(size=(spans[-1], settings["size"] // 2)).astype("f")
    bandwidths = np.resize(settings["bandwidths"], omega.shape[1])
    for j in range(settings.get("solo", 0)):
        turn, field = divmod(j, len(spans) - 1)
        omega[: spans[field], j] = omega[spans[field + 1] :, j] = 0
        bandwidths[j] = settings["solo_bandwidths"][turn % len(settings["solo_bandwidths"])]
    omega /= bandwidths

    def features(records: list[Record]) -> Floats:
        x = 2 * np.arcsinh((np.array(list(map(values, records)), "f") - center) / scale / 2)
        coded = [c[[codes[n].get(r[n], 0) for r in records]] for n, c in zip(codes, corners, strict=True)]
        phases = np.hstack([x, *coded]) @ omega
        return np.hstack([np.cos(phases), np.sin(phases), *([x * 0.7] if task.kind == "vector" else [])])

    return features


def hashed(spec: Record) -> Features:
    size = spec["text_size"]

    def features(records: list[Record]) -> Floats:
        hashes: list[int] = []
        lengths = []
        for record in records:
            tokens, before = words(record), len(hashes)
            line = f" {' '.join(tokens)} "
            hashes += map(hash, [*tokens, *pairwise(tokens), *[line[i : i + 4] for i in range(len(line) - 3)]])
            lengths.append(len(hashes) - before)
        grams = np.array(hashes)
        places, at = np.unique(np.repeat(np.arange(len(records)) * size, lengths) + grams % size, return_inverse=True)
        counts = np.bincount(at, (grams >> 40 & 2) - 1)
        totals = np.bincount(places // size, abs(counts), len(records)) + 1e-9
        rows = np.zeros((len(records), size), "f")
        rows.flat[places] = np.sign(counts) * np.sqrt(abs(counts) / totals[places // size])
        return rows

    return features


def convolved(spec: Record) -> Features:
    import torch
    from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, conv2d

    torch.set_num_threads(1)
    field = spec["fields"][0]
    channels, grid = field["shape"]["channels"], field["cnn"]["grid"]
    weights = torch.tensor(field["cnn"]["filters"]) / torch.tensor(field["cnn"]["units"])[:, None]
    filters = weights.view(-1, 5, 5, channels).permute(0, 3, 1, 2)

    def few(images: torch.Tensor) -> torch.Tensor:
        mean, square = (avg_pool2d(part.mean(1, keepdim=True), 5, 1) for part in (images, images * images))
        responses = conv2d(images, filters).mul_((square - mean * mean + 40).rsqrt())
        rectified = responses.clamp(min=0.5), responses.clamp_(max=-0.5)
        above, below = (avg_pool2d(adaptive_avg_pool2d(r, grid + 1), 2, 1) for r in rectified)
        return torch.cat([above - 0.5, -below - 0.5], 1).clamp_(min=0).sqrt_().flatten(1)

    def features(records: list[Record]) -> Floats:
        images = np.stack([np.atleast_3d(pixels(record)) for record in records]).astype("f") - 128
        with torch.inference_mode():  # a few images at a time stay in the cache
            return np.asarray(torch.cat([few(part) for part in torch.from_numpy(images).permute(0, 3, 1, 2).split(8)]))

    return features


class Twin:
    """It takes the spec from sketchd, and chooses the shrinkage on its sample, all before the clock starts."""

    def __init__(self, task: Task) -> None:
        with tempfile.TemporaryDirectory() as folder:
            sketchd("spec", "-o", f"{folder}/spec", task.train)
            spec = json.loads(Path(folder, "spec").read_text())
        makers = {"text": lambda: hashed(spec), "image": lambda: convolved(spec)}
        self.features = makers.get(task.kind, lambda: fourier(task, spec))()
        self.labels, self.numbers = task.labels, {label: i for i, label in enumerate(task.labels)}
        self.size, cut = self.features(task.sample[:1]).shape[1], len(task.sample) * 4 // 5
        self.forget()
        self.learn(task.sample[:cut])
        held_out, truth = self.features(task.sample[cut:]), [self.numbers[r["label"]] for r in task.sample[cut:]]

        def right(shrinkage: float) -> int:
            weights, bias = self.fit(shrinkage)
            return int(((held_out @ weights + bias).argmax(1) == truth).sum())

        self.shrinkage = max([0.003, 0.03, 0.3, 1], key=right)
        self.settings = f"λ = {self.shrinkage}"
        self.forget()

    def forget(self) -> None:
        self.moment, self.sums = np.zeros((self.size, self.size), "f", "F"), np.zeros((len(self.labels), self.size))
        self.counts = np.full(len(self.labels), 1e-9)
        self.head: tuple[Floats, Floats] | None = None
        self.fitted = 0.0

    def learn(self, records: list[Record]) -> None:
        rows = self.features(records)
        members = np.eye(len(self.labels), dtype="f")[[self.numbers[record["label"]] for record in records]]
        blas.ssyrk(1, rows.T, 1, self.moment, overwrite_c=True)
        self.sums += members.T @ rows
        self.counts += members.sum(0)

    def fit(self, shrinkage: float) -> tuple[Floats, Floats]:
        means = (self.sums / self.counts[:, None]).astype("f")
        within = (self.moment - self.sums.astype("f").T @ means) / np.float32(self.counts.sum())
        within[np.diag_indices(self.size)] += shrinkage * np.trace(within) / self.size
        weights = cho_solve(cho_factor(within, overwrite_a=True, check_finite=False), means.T)
        return weights, np.log(self.counts).astype("f") - (weights * means.T).sum(0) / 2

    def predict(self, records: list[Record]) -> list[str]:
        if self.head is None or self.fitted < 0.8 * self.counts.sum():  # as sketchd does
            self.head, self.fitted = self.fit(self.shrinkage), self.counts.sum()
        weights, bias = self.head
        return [self.labels[i] for i in (self.features(records) @ weights + bias).argmax(1)]
