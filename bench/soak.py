"""The daemon at half its full load on letter, with one record in a hundred labeled: does anything grow?"""

import argparse
import os
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import Daemon, create, daemon, kafka
from common import print_header, print_row
from workloads import prepare

ROWS = 6


def sample(service: Daemon, folder: str) -> list[float]:
    """Return what could leak. It also asks for the status page, as an open tab does."""
    urllib.request.urlopen(f"http://{service.address}/page/overview").close()
    with urllib.request.urlopen(f"http://{service.address}/metrics") as response:
        goroutines = int(response.read().split(b"\ngo_goroutines ")[1].split()[0])
    disk = sum(file.stat().st_size for file in Path(folder).rglob("*")) / 2**20
    return [service.memory("VmRSS"), goroutines, len(os.listdir(f"/proc/{service.process.pid}/fd")), disk]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    train, test = prepare(options.data, "letter")
    with kafka() as broker, tempfile.TemporaryDirectory() as folder:
        create(broker, "soak", "soak.out")
        with daemon(broker, "soak", folder) as service, ThreadPoolExecutor() as threads:
            service.wait(lambda _: True)
            service.backlog(train, 16_000, 1)
            service.settle()
            rate = 500_000 / service.backlog(test, 500_000, 0) / 2
            load, start = threads.submit(service.steady, train, rate, 60 * options.minutes, 100), time.monotonic()
            print_header("greatest, up to minute", "MiB of memory", "goroutines", "descriptors", "MiB on disk")
            for row in range(1, ROWS + 1):
                samples = []
                while time.monotonic() - start < 60 * options.minutes * row / ROWS:
                    samples.append(sample(service, folder))
                    time.sleep(2)
                print_row(
                    f"{options.minutes * row / ROWS:g}",
                    *(f"{max(column):.0f}" for column in zip(*samples, strict=True)),
                )
            print(f"\n{rate:,.0f} records a second; every query was answered, in {load.result()} ms")


if __name__ == "__main__":
    main()
