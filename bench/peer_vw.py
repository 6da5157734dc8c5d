"""Vowpal Wabbit through its Python binding."""

from functools import partial
from operator import itemgetter, sub
from statistics import fmean

import vowpalwabbit

from common import Record
from learner import Learner, Task, best_of, numbers, words

LOGISTIC = "--loss_function logistic"
SETTINGS = {
    "table": ["", "-q ff", "-q ff --cubic fff"],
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
            # Products of numbers need them centred.
            centred = numeric if "-q" in settings else []
            self.centres = [round(fmean(record[name] for record in task.sample)) for name in centred]
            self.line = " ".join(["|f", *(f"{name}:%s" for name in numeric), *(f"{name}=%s" for name in categories)])
        elif task.kind != "text":
            form = "%d" if task.kind == "image" else "%.4f"
            self.line = "|f " + " ".join(f"{i}:{form}" for i in range(len(numbers(task.sample[0]))))

    def features(self, record: Record) -> str:
        if self.task.kind == "text":
            return "|f " + " ".join(words(record))
        if self.task.kind != "table":
            return self.line % tuple(numbers(record))
        values = self.values(record)
        if self.centres:
            values = (*map(sub, values, self.centres, strict=False), *values[len(self.centres) :])
        return self.line % tuple(values)

    def learn(self, records: list[Record]) -> None:
        for record in records:
            self.model.learn(self.numbers[record["label"]] + self.features(record))

    def predict(self, records: list[Record]) -> list[str]:
        return [self.task.labels[self.model.predict(self.features(record)) - 1] for record in records]


def tuned(task: Task) -> Learner:
    losses = ["-l 0.5", f"{LOGISTIC} -l 0.5", f"{LOGISTIC} -l 4"]
    grid = [f"-b 22 {settings} {loss}" for settings in SETTINGS[task.kind] for loss in losses]
    return best_of(task, partial(VowpalWabbit, task), grid)
