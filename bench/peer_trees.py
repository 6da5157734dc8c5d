"""Hoeffding trees and adaptive random forests of ten trees, from River and from CapyMOA."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from common import Record
from learner import Learner, Task, best_of, numbers, words

VOCABULARY = 500


class Columns:
    """Turns records into rows of numbers. A category is its index, and a text the counts of the commonest words."""

    def __init__(self, task: Task) -> None:
        self.kind = task.kind
        self.categories: dict[str, list[str]] = {}
        if task.kind == "table":
            numeric, self.categories = task.columns()
            self.names = [*numeric, *self.categories]
            self.codes = {name: {v: i for i, v in enumerate(values)} for name, values in self.categories.items()}
        elif task.kind == "text":
            self.words = [w for w, _ in Counter(w for r in task.sample for w in words(r)).most_common(VOCABULARY)]
            self.names = [f"w{i}" for i in range(len(self.words))]
        else:
            self.names = [f"v{i}" for i in range(len(numbers(task.sample[0])))]

    def row(self, record: Record) -> list[float]:
        if self.kind == "table":
            return [self.codes[n].get(record[n], 0) if n in self.codes else record[n] for n in self.names]
        if self.kind == "text":
            counts = Counter(words(record))
            return [counts[word] for word in self.words]
        return numbers(record)


class River:
    def __init__(self, task: Task, many: bool, eager: bool) -> None:
        from river import forest, tree

        self.columns = Columns(task)
        settings: dict[str, Any] = {"nominal_attributes": list(self.columns.categories)}
        if eager:
            settings |= {"grace_period": 50, "delta": 0.1, "tau": 0.5} | ({"max_features": 0.6} if many else {})
        self.model = forest.ARFClassifier(seed=1, **settings) if many else tree.HoeffdingTreeClassifier(**settings)

    def features(self, record: Record) -> dict[Any, float]:
        return dict(zip(self.columns.names, self.columns.row(record), strict=True))

    def learn(self, records: list[Record]) -> None:
        for record in records:
            self.model.learn_one(self.features(record), record["label"])

    def predict(self, records: list[Record]) -> list[str]:
        return [str(self.model.predict_one(self.features(record))) for record in records]


class CapyMOA:
    def __init__(self, task: Task, many: bool, eager: bool) -> None:
        from capymoa import classifier, core, stream  # this starts Java, which the other peers must not pay for

        self.columns, self.labels, self.core = Columns(task), task.labels, core
        self.numbers = {label: i for i, label in enumerate(task.labels)}
        values = {**self.columns.categories, "label": task.labels}
        codes = {name: [str(i) for i in range(len(names))] for name, names in values.items()}
        self.schema = stream.Schema.from_custom([*self.columns.names, "label"], "label", codes)
        settings: dict[str, Any] = {"grace_period": 50, "confidence": 0.1, "tie_threshold": 0.5} if eager else {}
        self.scale = 1.0
        if task.kind in ("image", "vector"):
            # Its naive Bayes multiplies densities without logarithms, so hundreds of them must each be near 1.
            self.scale = 0.35 / np.std([numbers(record) for record in task.sample[:500]], axis=0).mean()
            settings |= {"grace_period": 200, "leaf_prediction": "MajorityClass"} if eager else {}
        self.model = (
            classifier.AdaptiveRandomForestClassifier(self.schema, ensemble_size=10)
            if many
            else classifier.HoeffdingTree(self.schema, **settings)
        )

    def learn(self, records: list[Record]) -> None:
        for record in records:
            row = self.scale * np.array(self.columns.row(record), float)
            self.model.train(self.core.LabeledInstance.from_array(self.schema, row, self.numbers[record["label"]]))

    def predict(self, records: list[Record]) -> list[str]:
        rows = self.scale * np.array([self.columns.row(record) for record in records], float)
        return [self.labels[self.model.predict(self.core.Instance.from_array(self.schema, row)) or 0] for row in rows]


def tuned(task: Task, name: str) -> Learner:
    """Trees that split eagerly are tried too, where that is quick. CapyMOA's forest does so by default."""
    library = River if name.startswith("River") else CapyMOA
    grid = [False, True] if name == "CapyMOA tree" or (task.kind == "table" and library is River) else [False]
    return best_of(task, partial(library, task, name.endswith("forest")), grid)
