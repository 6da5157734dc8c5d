"""Answers a CPU-second from Kafka to Kafka on letter: sketchd against a Python loop around Vowpal Wabbit."""

import argparse
import gzip
import tempfile
import time
from pathlib import Path
from typing import Any

import orjson
import vowpalwabbit
from confluent_kafka import Producer

from cluster import create, daemon, kafka, produce, read, reader
from common import print_header, print_row, sketchd, split

Record = dict[str, Any]


def load(path: Path) -> list[Record]:
    with gzip.open(path) as lines:
        return list(map(orjson.loads, lines))


def vw_features(record: Record) -> str:
    return "| " + " ".join([f"{name}:{value}" for name, value in record.items() if name != "label"])


def vw_loop(broker: str, train: list[Record], count: int) -> float:
    """Learn in process, answer the topic vw, and return the CPU time of answering."""
    labels = sorted({record["label"] for record in train})
    model = vowpalwabbit.Workspace(f"--oaa {len(labels)} --quiet")
    for record in train:
        model.learn(f"{labels.index(record['label']) + 1} {vw_features(record)}")
    start = time.process_time()
    consumer = reader(broker, "vw")
    producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True, "linger.ms": 20})
    while count:
        for message in consumer.consume(min(count, 2000), timeout=1):
            label = labels[model.predict(vw_features(orjson.loads(message.value() or b""))) - 1]
            producer.produce("vw.out", orjson.dumps({"label": label}), message.key())
            count -= 1
        producer.poll(0)
    producer.flush()
    consumer.close()
    return time.process_time() - start


def sketchd_loop(broker: str, train: list[Record], queries: list[bytes]) -> float:
    """Learn through Kafka, and return all the CPU time of a restarted daemon that answers the queries."""
    produce(broker, "sketchd", map(orjson.dumps, train))
    with tempfile.TemporaryDirectory() as folder:
        with daemon(broker, "sketchd", folder) as learner:
            learner.wait(lambda status: status["labels"] == len(train))
        produce(broker, "sketchd", queries)
        with daemon(broker, "sketchd", folder) as answerer:
            answerer.wait(lambda status: status["cursors"][0]["answered"] == len(train) + len(queries))
            return answerer.cpu()


def accuracy(broker: str, topic: str, test: list[Record]) -> str:
    answers = [orjson.loads(message.value() or b"") for message in read(broker, topic, len(test))]
    return f"{100 * sum(a['label'] == t['label'] for a, t in zip(answers, test, strict=True)) / len(test):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=150, help="copies of the test set to answer")
    options = parser.parse_args()
    files = split(options.data, "letter")
    train, test = map(load, files)
    queries = [orjson.dumps({k: v for k, v in record.items() if k != "label"}) for record in test]
    many = queries * options.repeats
    with kafka() as broker, tempfile.TemporaryDirectory() as folder:
        create(broker, "backlog", "sketchd", "vw", "vw.out")
        produce(broker, "vw", many)
        seconds = {"vw": vw_loop(broker, train, len(many)), "sketchd": sketchd_loop(broker, train, many)}
        print_header("learner", "accuracy", "answers a CPU-second")
        for name, cpu in seconds.items():
            print_row(name, accuracy(broker, f"{name}.out", test), f"{len(many) / cpu:,.0f}")

        produce(broker, "backlog", [*map(orjson.dumps, train), *queries])
        with daemon(broker, "backlog", folder) as fresh:
            fresh.wait(lambda status: status["labels"] == len(train))
            through_kafka = accuracy(broker, "backlog.out", test)
        offline = 100 * sketchd("eval", "--train", files[0], "--test", files[1])["accuracy"]
        print(f"\nOne topic that holds the training set, then the queries: {through_kafka}; eval: {offline:.2f}")


if __name__ == "__main__":
    main()
