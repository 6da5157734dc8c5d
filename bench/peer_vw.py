"""Vowpal Wabbit through its Python binding."""

from operator import itemgetter

import vowpalwabbit

from common import Record
from learner import Task, numbers, words

LOGISTIC = "--loss_function logistic"
SETTINGS = {
    "table": ["", "-q ff", "-q ff --cubic fff", "--nn 32 --inpass"],
    "text": ["", "--ngram 2", "--ngram 2 --affix +4f"],
    "vector": [""],
    "image": [""],
}


class VowpalWabbit:
    """One against all. Without settings it is linear, which is the fastest."""

    def __init__(self, task: Task, settings: str = "") -> None:
        self.task, self.settings = task, settings
        self.model = vowpalwabbit.Workspace(f"--oaa {len(task.labels)} --quiet {settings}")
        self.numbers = {label: f"{i + 1} " for i, label in enumerate(task.labels)}
        if task.kind == "table":
            numeric, categories = task.columns()
            self.values = itemgetter(*numeric, *categories)
            self.line = " ".join(["|f", *(f"{name}:%s" for name in numeric), *(f"{name}=%s" for name in categories)])
        elif task.kind != "text":
            form = "%d" if task.kind == "image" else "%.4f"
            self.line = "|f " + " ".join(f"{i}:{form}" for i in range(len(numbers(task.sample[0]))))

    def features(self, record: Record) -> str:
        if self.task.kind == "text":
            return "|f " + " ".join(words(record))
        return self.line % (self.values(record) if self.task.kind == "table" else tuple(numbers(record)))

    def learn(self, records: list[Record]) -> None:
        for record in records:
            self.model.learn(self.numbers[record["label"]] + self.features(record))

    def predict(self, records: list[Record]) -> list[str]:
        return [self.task.labels[self.model.predict(self.features(record)) - 1] for record in records]


def tuned(task: Task) -> VowpalWabbit:
    """Choose the best of a small grid on the last fifth of the sample."""
    sample = task.sample[: 1500 if task.kind == "image" else None]
    cut = len(sample) * 4 // 5

    def right(settings: str) -> int:
        trial = VowpalWabbit(task, settings)
        trial.learn(sample[:cut])
        return sum(label == r["label"] for label, r in zip(trial.predict(sample[cut:]), sample[cut:], strict=True))

    losses = ["-l 0.5", f"{LOGISTIC} -l 0.5", f"{LOGISTIC} -l 4"]
    return VowpalWabbit(task, max((f"-b 22 {s} {loss}" for s in SETTINGS[task.kind] for loss in losses), key=right))
