"""Time and memory at ten times the fields, text length, classes, references, records and partitions."""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from uuid import uuid4

import numpy as np
import orjson

from cluster import create, daemon, kafka
from common import Record, print_header, print_row, tool
from workloads import prepare

random = np.random.default_rng(0)


def table(records: int = 20_000, fields: int = 20, classes: int = 20) -> list[Record]:
    """Each class is three overlapping clouds."""
    centres, clouds = (
        random.normal(size=(3 * classes, fields)) * 4 / fields**0.5,
        random.integers(3 * classes, size=records),
    )
    rows = (centres[clouds] + random.normal(size=(records, fields))).round(3).tolist()
    names = [f"f{i}" for i in range(fields)]
    return [dict(zip(names, row, strict=True), label=int(cloud) // 3) for row, cloud in zip(rows, clouds, strict=True)]


def texts(words: int) -> list[Record]:
    """Words follow Zipf's law, and a few are drawn from their class's own."""
    vocabulary = ["".join(random.choice(list("etaoinshrdlucmfw"), random.integers(2, 9))) for _ in range(5000)]
    result = []
    for label in random.integers(20, size=20_000).tolist():
        ranks = random.zipf(1.3, words) + 200 * label * (random.random(words) < 1 / words**0.5)
        result.append({"text": " ".join([vocabulary[rank] for rank in ranks % 5000]), "label": label})
    return result


def in_process(records: list[Record]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, part in (("train", records[1000:]), ("test", records[:1000])):
            Path(folder, name).write_bytes(b"\n".join(map(orjson.dumps, part)))
        r = tool("inprocess", f"{folder}/train", f"{folder}/test")
    return [1e6 / r["learning"], 1e6 / r["answering"], r["megabytes"]]


def with_ids(file: Path, count: int, folder: str) -> Path:
    """Return a file of so many of the records, each with an id of its own."""
    out, lines = Path(folder, file.name), islice(cycle(file.read_text().splitlines()), count)
    out.write_text("".join(f'{{"id":"{uuid4()}",{line[1:]}\n' for line in lines))
    return out


def through_kafka(broker: str, data: Path, partitions: int, passes: int, ids: bool = False) -> list[float]:
    (train, test), topic = prepare(data, "letter"), f"letter-{partitions}-{passes}-{ids}"
    create(broker, topic, partitions=partitions)
    create(broker, f"{topic}.out")
    with tempfile.TemporaryDirectory() as folder, daemon(broker, topic, folder) as service:
        service.wait(lambda _: True)
        labels, queries = 16_000 * passes, 40_000 * passes
        if ids:
            train, test = with_ids(train, labels, folder), with_ids(test, queries, folder)
        learning = service.backlog(train, labels, 1)
        service.wait(lambda status: status["model"]["fitted"] == labels)
        answering = service.backlog(test, queries, 0)
        time.sleep(13)  # so that even the shortest run has a checkpoint and a snapshot in its peak
        return [1e6 * learning / labels, 1e6 * answering / queries, service.memory("VmHWM")]


def compare(title: str, size: int, measure: Callable[[int], list[float]]) -> None:
    pairs = zip(measure(size), measure(10 * size), strict=True)
    print_row(f"{title}, {size:,} → {10 * size:,}", *(f"{a:.0f} → {b:.0f}" for a, b in pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print_header("what grows", "µs a label", "µs an answer", "MiB")
    compare("fields", 20, lambda n: in_process(table(fields=n)))
    compare("words in a text", 20, lambda n: in_process(texts(n)))
    compare("classes", 100, lambda n: in_process(table(classes=n)))
    compare("references", 4000, lambda n: in_process(table(records=n + 1000)))
    with kafka() as broker:
        compare("passes over letter", 1, lambda n: through_kafka(broker, data, 1, n))
        compare("passes over letter with ids", 1, lambda n: through_kafka(broker, data, 1, n, ids=True))
        compare("partitions", 10, lambda n: through_kafka(broker, data, n, 5))


if __name__ == "__main__":
    main()
