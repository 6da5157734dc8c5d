"""Each command and each file format, on a small input and a large one, and `eval` on one core and on two."""

import argparse
import csv
import gzip
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import orjson
from PIL import Image

from cluster import create, daemon, kafka
from common import children_cpu, print_header, print_row, read_idx, sketchd, split
from growth import table


def write_inputs(folder: Path, data: Path, records: int) -> None:
    rows = table(records)
    lines = b"\n".join(map(orjson.dumps, rows))
    (folder / "table.jsonl").write_bytes(lines)
    (folder / "table.jsonl.gz").write_bytes(gzip.compress(lines, 1))
    (folder / "table.json").write_bytes(orjson.dumps(rows))
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    np.save(folder / "table.npy", np.array([list(row.values())[:-1] for row in rows], "f"))
    np.save(folder / "table.labels.npy", np.array([row["label"] for row in rows]))
    images, labels = (part[: records // 10] for part in read_idx(split(data, "mnist")[0]))
    np.save(folder / "images.npy", images)
    np.save(folder / "images.labels.npy", labels)
    (folder / "a-images-idx3-ubyte").write_bytes(np.array([0x803, *images.shape], ">u4").tobytes() + images.tobytes())
    (folder / "a-labels-idx1-ubyte").write_bytes(np.array([0x801, len(labels)], ">u4").tobytes() + labels.tobytes())
    for i, (pixels, label) in enumerate(zip(images, labels, strict=True)):
        (folder / f"photos/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"photos/{label}/{i}.png")


def time_commands(broker: str, folder: Path) -> dict[str, float]:
    rows, spec, part = folder / "table.jsonl", folder / "spec", folder / "a.sketch"
    commands: dict[str, list[object]] = {
        "`spec`": ["spec", "-o", spec, rows],
        "`sketch`": ["sketch", "--spec", spec, "--site", "a", "-o", part, rows],
        "`merge`": ["merge", "-o", folder / "all.sketch", part, part],
        "`inspect`": ["inspect", part],
        "`eval --train --test`": ["eval", "--train", rows, "--test", rows],
        "`eval --stream`": ["eval", "--stream", rows],
    }
    for name in (
        "table.jsonl",
        "table.jsonl.gz",
        "table.json",
        "table.csv",
        "table.npy",
        "images.npy",
        "a-images-idx3-ubyte",
        "photos",
    ):
        commands[f"`send {name}`"] = ["send", "--brokers", broker, "--topic", "sent", folder / name]
    return {title: sketchd(*command)["cpu"] for title, command in commands.items()}


def starts(broker: str) -> None:
    before = children_cpu()
    subprocess.run(["sketchd", "--version"], check=True, stdout=subprocess.DEVNULL)
    print(f"\nThe binary starts in {1000 * (children_cpu() - before):.0f} ms of CPU")
    create(broker, "idle")
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with daemon(broker, "idle", folder) as service:
            service.wait(lambda _: True)
            print(f"A new daemon is ready after {time.perf_counter() - start:.1f} s")
            service.settle()
            before = service.cpu()
            time.sleep(10)
            print(f"Idle, it takes {(service.cpu() - before) / 10:.1%} of a core\n")


def cores(data: Path) -> None:
    """Two runs at once on one core each show how much the machine's second core is worth."""
    print_header("`eval`, seconds, best of three", "one core", "two", "ratio", "the ratio for two separate runs")

    def seconds(files: tuple[Path, Path], passes: int, count: int, at_once: int) -> float:
        os.environ["GOMAXPROCS"] = str(count)
        with ThreadPoolExecutor() as pool:
            flags = ("--train", files[0], "--test", files[1]) * passes
            runs = pool.map(lambda _: sketchd("eval", *flags), range(at_once))
            return float(max(run["wall"] for run in runs))

    for name, passes in (("letter", 1), ("letter", 8), ("banking77", 1), ("banking77", 8), ("fashion-mnist", 1)):
        rounds = [[seconds(split(data, name), passes, *way) for way in ((1, 1), (2, 1), (1, 2))] for _ in range(3)]
        one, two, both = map(min, zip(*rounds, strict=True))
        print_row(
            name + (f", {passes} times over" if passes > 1 else ""),
            *(f"{value:.2f}" for value in (one, two, one / two, 2 * one / both)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, columns = parser.parse_args().data, []
    with kafka() as broker:
        for records in (1000, 100_000):
            with tempfile.TemporaryDirectory() as folder:
                write_inputs(Path(folder), data, records)
                columns.append(time_commands(broker, Path(folder)))
        print_header("CPU seconds", "1,000 rows or 100 images", "100,000 rows or 10,000 images")
        for title in columns[0]:
            print_row(title, *(f"{column[title]:.2f}" for column in columns))
        starts(broker)
    cores(data)


if __name__ == "__main__":
    main()
