"""What the peers have in common."""

import base64
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from common import Record


@dataclass(frozen=True)
class Task:
    """What a peer's user knows before the stream starts."""

    kind: str
    train: Path
    labels: list[str]
    sample: list[Record]

    def columns(self) -> tuple[list[str], dict[str, list[str]]]:
        """Return a table's numeric fields, and the values of each other field."""
        names = [name for name in self.sample[0] if name != "label"]
        values = {name: {record[name] for record in self.sample} - {None} for name in names}
        categories = {name: sorted(seen) for name, seen in values.items() if isinstance(next(iter(seen)), str)}
        return [name for name in names if name not in categories], categories


class Learner(Protocol):
    def learn(self, records: list[Record]) -> None: ...

    def predict(self, records: list[Record]) -> list[str]: ...


WORD = re.compile(r"\w+|[^\w\s:|]")


def words(record: Record) -> list[str]:
    return WORD.findall(record["text"].lower())


def pixels(record: Record) -> NDArray[np.uint8]:
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(record["image"]))))


def numbers(record: Record) -> list[float]:
    """Return an embedding, or an image's pixels."""
    return list(record["embedding"] if "embedding" in record else pixels(record).ravel().tolist())


def best_of[Setting](task: Task, make: Callable[[Setting], Learner], grid: Sequence[Setting]) -> Learner:
    """Return a new learner with the setting that does best on the last fifth of the sample."""
    sample = task.sample[: 1500 if task.kind == "image" else None]
    cut = len(sample) * 4 // 5

    def right(setting: Setting) -> int:
        trial = make(setting)
        trial.learn(sample[:cut])
        return sum(label == r["label"] for label, r in zip(trial.predict(sample[cut:]), sample[cut:], strict=True))

    return make(max(grid, key=right) if len(grid) > 1 else grid[0])
