"""Streams: test then train, an abrupt change, classes in turn, and unknown classes."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from common import Record, load, print_header, print_row, read_idx, sketchd, split


def predict(scratch: Path, *arguments: object) -> tuple[Record, list[Record]]:
    result = sketchd("eval", *arguments, "--predictions", scratch / "predictions")
    return result, [json.loads(line) for line in (scratch / "predictions").read_text().splitlines()]


def prequential(data: Path) -> None:
    print_header("stream", "both stages", "sketch alone", "commonest label", "last label", "drift alarms")
    for name in ("elec2", "segments", "phishing"):
        r = sketchd("eval", "--stream", data / f"{name}.jsonl.gz")
        keys = "accuracy", "sketch_accuracy", "majority_accuracy", "last_label_accuracy"
        print_row(name, *(f"{100 * r[key]:.1f}" for key in keys), r["drift_alarms"])


def change(data: Path, scratch: Path) -> None:
    records = load(*split(data, "letter"))
    half, labels = len(records) // 2, sorted({record["label"] for record in records})
    turned = dict(zip(labels, labels[1:] + labels[:1], strict=True))
    permuted = records[:half] + [{**record, "label": turned[record["label"]]} for record in records[half:]]
    windows = [(1000, 2000), (9000, 10000), (10000, 11000), (11000, 12000), (19000, 20000)]
    print_header("letter", *(f"records {a:,} to {b:,}" for a, b in windows), "drift alarms")
    for name, stream in (("steady", records), ("labels permuted at 10,000", permuted)):
        (scratch / "stream.jsonl").write_text("\n".join(map(json.dumps, stream)))
        result, answers = predict(scratch, "--stream", scratch / "stream.jsonl")
        right = np.array([a["label"] == record["label"] for a, record in zip(answers, stream, strict=True)])
        print_row(name, *(f"{100 * right[a:b].mean():.1f}" for a, b in windows), result["drift_alarms"])


def in_turn(data: Path, scratch: Path) -> None:
    train, test = split(data, "mnist")
    images, labels = read_idx(train)
    order = np.argsort(labels, kind="stable")
    np.save(scratch / "sorted.npy", images[order])
    np.save(scratch / "sorted.labels.npy", labels[order])
    for name, path in (("sorted by label", scratch / "sorted.npy"), ("as published", train)):
        r = sketchd("eval", "--train", path, "--test", test)
        print(f"MNIST {name}: {100 * r['accuracy']:.2f}, with {r['drift_alarms']} drift alarms")


def unknowns(data: Path, scratch: Path) -> None:
    train, test = split(data, "clinc150")
    known, unknown = (
        np.array([answer["novelty"] for answer in predict(scratch, "--train", train, "--test", path)[1]])
        for path in (test, data / "clinc150.oos.jsonl.gz")
    )
    print(f"Novelty AUROC on clinc150: {(np.sign(unknown[:, None] - known).mean() + 1) / 2:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    prequential(data)
    with tempfile.TemporaryDirectory() as scratch:
        for experiment in (change, unknowns, in_turn):
            print()
            experiment(data, Path(scratch))


if __name__ == "__main__":
    main()
