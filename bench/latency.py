"""The latency of sketchd on letter at several loads, beside a relay that does no work, and who keeps the cores busy."""

import argparse
import os
import tempfile
from pathlib import Path

from cluster import Service, create, daemon, kafka, running
from common import CACHE, print_header, print_row
from workloads import prepare

SECONDS = 12  # long enough for a checkpoint


def machine_cpu() -> float:
    user, nice, system, _, _, interrupts, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + interrupts + soft) / os.sysconf("SC_CLK_TCK")


def measure(load: str, service: Service, file: Path, rate: float, label_every: int) -> None:
    before = service.cpu(), machine_cpu()
    found = service.steady(file, rate, SECONDS, label_every)
    busy = (service.cpu() - before[0]) / SECONDS, (machine_cpu() - before[1]) / SECONDS
    cells = f"{round(rate, -3):,.0f}", "1%" if label_every else "none", f"{found['p50']:.1f} / {found['p99']:.0f}"
    print_row(load, *cells, *(f"{cores:.1f}" for cores in busy))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    train, test = prepare(parser.parse_args().data, "letter")
    with kafka() as broker, tempfile.TemporaryDirectory() as folder:
        create(broker, "in", "in.out", "relay", "relay.out")
        with daemon(broker, "in", folder) as service:
            service.wait(lambda _: True)
            service.backlog(train, 16_000, 1)
            service.steady(train, 50_000, 3 * SECONDS, 0)  # the broker's code is compiled as it runs
            full = 500_000 / service.backlog(test, 500_000, 0)
            print_header("load", "records a second", "labeled", "p50 / p99, ms", "busy cores: its own", "all")
            for share in (0.1, 0.25, 0.5):
                for label_every in (0, 100):
                    measure(f"{share:.0%}", service, test, share * full, label_every)
        with running(CACHE / "relay", broker, "relay") as process:
            measure("50%, a bare relay", Service(process, broker, "relay"), test, full / 2, 0)


if __name__ == "__main__":
    main()
