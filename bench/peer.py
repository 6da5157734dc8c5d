"""One peer in a process of its own: it learns and answers in memory, prints its figures, and then serves a topic."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import orjson
from confluent_kafka import Producer

from cluster import reader
from common import Record
from learner import Learner, Task

PEERS = [
    "VW, linear",
    "VW, tuned",
    "River tree",
    "River forest",
    "CapyMOA tree",
    "CapyMOA forest",
    "NumPy/PyTorch twin",
]
BATCH = 2000


def make(name: str, task: Task) -> Learner:
    """Import only the peer's own library, since memory is measured."""
    if name.startswith("VW"):
        import peer_vw

        return peer_vw.tuned(task) if "tuned" in name else peer_vw.VowpalWabbit(task)
    if name.endswith("twin"):
        import peer_twin

        return peer_twin.Twin(task)
    import peer_trees

    return peer_trees.tuned(task, name)


def timed(use: Callable[[list[Record]], object], file: Path, seconds: float) -> tuple[int, float]:
    """Give use a file's records until they or the CPU time run out. Return their number and that time."""
    count, spent, size = 0, 0.0, 8
    with file.open("rb") as lines:
        while spent < seconds and (batch := [line for _, line in zip(range(size), lines, strict=False)]):
            start = time.process_time()
            use(list(map(orjson.loads, batch)))
            count, spent = count + len(batch), spent + time.process_time() - start
            size = min(2 * size, BATCH, 1 + int(count / spent))
    return count, spent


def in_process(learner: Learner, task: Task, test: Path, seconds: float) -> Record:
    learned, learning = timed(learner.learn, task.train, seconds)
    learning += timed(learner.predict, task.train, 1e-9)[1]  # a model that is fitted on demand
    outcomes: list[bool] = []

    def score(records: list[Record]) -> None:
        outcomes.extend(label == r["label"] for label, r in zip(learner.predict(records), records, strict=True))

    answered, answering = timed(score, test, seconds / 4)
    rates = {"learning": learned / learning, "answering": answered / answering}
    return {
        "learned": learned,
        "accuracy": sum(outcomes) / answered,
        "settings": getattr(learner, "settings", ""),
        **rates,
    }


def serve(learner: Learner, broker: str, topic: str) -> None:
    consumer = reader(broker, topic)
    producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True, "linger.ms": 2})
    idle_polls = 0
    while True:
        # It polls slowly after a second's rest, as it is then another learner's turn.
        messages = consumer.consume(BATCH, timeout=0.002 if idle_polls < 500 else 0.1)
        idle_polls = 0 if messages else idle_polls + 1
        labeled, queries, keys = [], [], []
        for message in messages:
            record = orjson.loads(message.value() or b"")
            if "label" in record:
                labeled.append(record)
            else:
                queries.append(record)
                keys.append(message.key())
        if labeled:
            learner.learn(labeled)
        if queries:
            for key, label in zip(keys, learner.predict(queries), strict=True):
                producer.produce(f"{topic}.out", orjson.dumps({"label": label}), key)
        producer.poll(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("peer", "kind", "train", "test", "seconds", "broker", "topic"):
        parser.add_argument(name)
    o = parser.parse_args()
    with open(o.train, "rb") as lines:
        labels = sorted({orjson.loads(line)["label"] for line in lines})
        lines.seek(0)
        sample = [orjson.loads(line) for _, line in zip(range(5000), lines, strict=False)]
    task = Task(o.kind, Path(o.train), labels, sample)
    learner = make(o.peer, task)
    sample.clear()
    print(json.dumps(in_process(learner, task, Path(o.test), float(o.seconds))), flush=True)
    serve(learner, o.broker, o.topic)


if __name__ == "__main__":
    main()
