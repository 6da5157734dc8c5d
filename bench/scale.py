"""What replicas, late labels and merging cost."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cluster import create, daemon, kafka, produce
from common import Record, load, print_header, print_row, sketchd, split

QUERIES, DELAY = 300_000, 10_000


def encode(record: Record, **more: object) -> bytes:
    return json.dumps({**{key: value for key, value in record.items() if key != "label"}, **more}).encode()


def idle(status: dict[str, Any], offsets: int) -> bool:
    return bool(sum(c["learned"] for c in status["cursors"]) >= offsets and status["answer_lag"] == 0)


def cpu_to_answer(
    broker: str, name: str, train: list[Record], stream: list[bytes], replicas: int, *flags: str
) -> float:
    """Return the CPU time of all replicas, once they have learned, for a stream. Flags name a topic for queries."""
    create(broker, name, f"{name}.q", partitions=4)
    produce(broker, name, [json.dumps(record).encode() for record in train])
    with ExitStack() as stack:
        folders = [stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(replicas)]
        group = [stack.enter_context(daemon(broker, name, folder, *flags)) for folder in folders]
        for replica in group:
            replica.wait(lambda status: status["model"]["fitted"] == len(train))
        time.sleep(3)  # for the last rebalance and the first snapshot
        before, separate = sum(replica.cpu() for replica in group), "--query-input" in flags
        produce(broker, f"{name}.q" if separate else name, stream)
        time.sleep(1)
        for replica in group:
            replica.wait(lambda status: idle(status, len(train) + (0 if separate else len(stream))))
        return sum(replica.cpu() for replica in group) - before


def replicas(broker: str, train: list[Record], test: list[Record]) -> None:
    queries = [encode(test[i % len(test)]) for i in range(QUERIES)]
    print_header("µs of CPU an answer, all replicas together", "1 replica", "2", "4")
    for layout in ("mixed", "separate"):
        cells = []
        for count in (1, 2, 4):
            name = f"{layout}{count}"
            flags = ("--query-input", f"{name}.q") if layout == "separate" else ()
            cells.append(f"{1e6 * cpu_to_answer(broker, name, train, queries, count, *flags) / QUERIES:.1f}")
        print_row(layout, *cells)


def late_labels(broker: str, train: list[Record], test: list[Record]) -> None:
    """Every query has an id, and one in ten is learned: from a late label, or from a full record without the join."""
    print_header("labels", "answers a CPU-second")
    for name, flags in (("late", ()), ("whole", ("--set", "join.megabytes=0"))):
        stream = []
        for i in range(QUERIES):
            stream.append(encode(test[i % len(test)], id=i))
            if i >= DELAY and i % 10 == 0:
                record = test[(i - DELAY) % len(test)]
                stream.append(encode({} if name == "late" else record, id=i - DELAY, label=record["label"]))
        print_row(name, f"{QUERIES / cpu_to_answer(broker, name, train, stream, 1, *flags):,.0f}")


def new_replica(broker: str) -> None:
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, daemon(broker, "mixed1", folder) as replica:
        status = replica.wait(lambda _: True)
        offsets = sum(cursor["learned"] for cursor in status["cursors"])
        print(f"A new replica is ready after {time.perf_counter() - start:.1f} s, at {offsets:,} offsets")


def merging(train: list[Record], source: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sketchd("spec", "-o", f"{folder}/spec", source)
        for site in range(100):
            Path(folder, "data").write_text("\n".join(map(json.dumps, train[site::100])))
            sketchd("sketch", "--spec", f"{folder}/spec", "--site", site, "-o", f"{folder}/{site}", f"{folder}/data")
        for count in (10, 100):
            start, files = time.perf_counter(), [f"{folder}/{site}" for site in range(count)]
            with subprocess.Popen(
                ["sketchd", "merge", "-o", f"{folder}/all", *files], stdout=subprocess.DEVNULL
            ) as merge:
                peak = 0
                while os.waitid(os.P_PID, merge.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
                    lines = Path(f"/proc/{merge.pid}/status").read_text().splitlines()
                    peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
                    time.sleep(0.01)
            print(f"Merging {count} sites takes {time.perf_counter() - start:.1f} s and {peak // 1024} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    files = split(parser.parse_args().data, "letter")
    train, test = map(load, files)
    merging(train, files[0])
    with kafka() as broker:
        replicas(broker, train, test)
        new_replica(broker)
        late_labels(broker, train, test)


if __name__ == "__main__":
    main()
