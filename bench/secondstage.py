"""The second stage on text against npc-gzip, on the same random queries of banking77."""

import argparse
import random
import tempfile
import time
from pathlib import Path

import orjson
from npc_gzip.compressors.gzip_compressor import GZipCompressor
from npc_gzip.knn_classifier import KnnClassifier

from common import load, print_header, print_row, split, tool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=int, default=200)
    options = parser.parse_args()
    files = split(options.data, "banking77")
    train, test = load(files[0]), random.Random(0).sample(load(files[1]), options.queries)
    labels = sorted({record["label"] for record in train})
    peer = KnnClassifier(GZipCompressor(), [r["text"] for r in train], [labels.index(r["label"]) for r in train])
    start = time.process_time()
    answers = peer.predict([record["text"] for record in test], top_k=1)[1]  # with 2, its ties go to the lower class
    rate = len(test) / (time.process_time() - start)
    right = sum(labels[answer] == record["label"] for answer, record in zip(answers, test, strict=True))
    print_header("classifier", "accuracy", "queries a CPU-second")
    print_row("npc-gzip", f"{100 * right / len(test):.1f}", f"{rate:.1f}")
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as queries:
        queries.write(b"\n".join(map(orjson.dumps, test)))
        queries.flush()
        for combine in ("fuse", "replace"):
            r = tool("inprocess", files[0], queries.name, "escalation.mode=always", f"escalation.combine={combine}")
            print_row(f"sketchd, all escalated, `{combine}`", f"{100 * r['accuracy']:.1f}", f"{r['answering']:,.0f}")


if __name__ == "__main__":
    main()
