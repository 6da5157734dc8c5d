"""sketchd beside its peers, on the same records: in process, and from Apache Kafka to Apache Kafka."""

import argparse
import json
import math
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from cluster import Daemon, Service, create, daemon, kafka, running
from common import HERE, Record, print_header, print_row, tool
from peer import PEERS
from workloads import KINDS, prepare

MOST_BYTES = 400e6
MOST_BYTES_A_SECOND = 100e6  # beyond that, a latency is the broker's

Trained = tuple[Service, Record]  # a learner's process, and its figures so far


def record_bytes(file: Path) -> int:
    return len(file.read_bytes().partition(b"\n")[0])


def sized_backlog(service: Service, file: Path, label_every: int, guess: float, seconds: float) -> tuple[int, float]:
    """Return the records and the CPU time of a backlog of at least about so many seconds. Shorter ones size it."""
    most = int(MOST_BYTES / record_bytes(file))
    count = min(int(guess) + 1, most)
    while (spent := max(service.backlog(file, count, label_every), 0.01)) < 0.8 * seconds and count < most:
        count = min(int(seconds * count / spent) + 1, most)
    return count, spent


def time_in_turns(learners: Collection[Trained], work: str, file: Path, rounds: int, seconds: float) -> None:
    """Add each learner's rate over all its backlogs. They take turns, as a machine's speed drifts within seconds."""
    label_every = int(work == "learning")
    first = [sized_backlog(service, file, label_every, result[work], seconds) for service, result in learners]
    spent = [cpu for _, cpu in first]
    for _ in range(rounds - 1):
        for i, (service, _) in enumerate(learners):
            spent[i] += service.backlog(file, first[i][0], label_every)
    for (_, result), (count, _), cpu in zip(learners, first, spent, strict=True):
        result[f"kafka_{work}"] = rounds * count / cpu


def half_load(service: Service, test: Path, full_rate: float) -> Record:
    seconds = 12 if isinstance(service, Daemon) else 3  # long enough for a checkpoint
    rate = min(max(full_rate / 2, 2), MOST_BYTES_A_SECOND / record_bytes(test))
    # No record is labeled twice: copies would make the second stage pay, and so change what a full load is.
    label_every = max(100, math.ceil(rate * seconds / len(test.read_bytes().splitlines())))
    return service.steady(test, rate, seconds, label_every)


def through_kafka(learners: Collection[Trained], train: Path, test: Path) -> None:
    """Add the Kafka figures to each result."""
    for service, _ in learners:
        service.backlog(test, 1, 0)
    time_in_turns(learners, "answering", test, rounds=8, seconds=1)
    for service, result in learners:
        result.update(half_load(service, test, result["kafka_answering"]))
    time_in_turns(learners, "learning", train, rounds=3, seconds=4)  # each backlog ends in a fit, so they are long
    for service, result in learners:
        result["memory"] = service.memory("VmHWM")


@contextmanager
def trained_sketchd(broker: str, topic: str, train: Path, test: Path) -> Iterator[Trained]:
    result = tool("inprocess", train, test)
    with tempfile.TemporaryDirectory() as folder, daemon(broker, topic, folder) as service:
        service.wait(lambda _: True)
        service.backlog(train, result["learned"], 1)
        service.wait(lambda status: status["model"]["fitted"] == result["learned"])
        time.sleep(11)  # for the checkpoint and the snapshot of those labels, which are no cost of answering
        service.settle()
        yield service, result


@contextmanager
def trained_peer(broker: str, topic: str, peer: str, kind: str, train: Path, test: Path) -> Iterator[Trained]:
    seconds = 45 if kind == "table" or not peer.endswith(("tree", "forest")) else 6
    with running(sys.executable, HERE / "peer.py", peer, kind, train, test, seconds, broker, topic) as process:
        assert process.stdout is not None
        yield Service(process, broker, topic), json.loads(process.stdout.readline())


def measure(broker: str, peers: list[str], kind: str, train: Path, test: Path) -> dict[str, Record]:
    learners = {}
    with ExitStack() as processes:
        for name in ["sketchd", *peers]:
            topic = f"{kind}-{time.time_ns()}"
            create(broker, topic, f"{topic}.out")
            learners[name] = processes.enter_context(
                trained_sketchd(broker, topic, train, test)
                if name == "sketchd"
                else trained_peer(broker, topic, name, kind, train, test)
            )
        through_kafka(learners.values(), train, test)
    return {name: result for name, (_, result) in learners.items()}


def report(name: str, results: dict[str, Record]) -> None:
    print()
    rates = ["learning", "answering", "kafka_learning", "kafka_answering"]
    print_header(name, "accuracy", "learns", "answers", "learns, Kafka", "answers, Kafka", "p50 / p99, ms", "MiB")
    for learner, r in results.items():
        notes = [f"`{' '.join(r['settings'].split())}`"] if r.get("settings") else []
        if r["learned"] < results["sketchd"]["learned"]:
            notes.append(f"stopped at {r['learned']:,}")
        title = learner + (f" ({', '.join(notes)})" if notes else "")
        cells = [f"{float(f'{r[rate]:.3g}'):,.0f}" for rate in rates]
        print_row(title, f"{100 * r['accuracy']:.1f}", *cells, f"{r['p50']:.1f} / {r['p99']:.0f}", f"{r['memory']:.0f}")


def plot(results: dict[str, dict[str, Record]], path: Path) -> None:
    figure = Figure(figsize=(11, 6.2), layout="constrained")
    for (name, learners), axes in zip(results.items(), figure.subplots(2, 3).flat, strict=False):
        axes.set(title=name, xscale="log", xlabel="answers a CPU-second, Kafka to Kafka", ylabel="accuracy, %")
        for (learner, r), marker in zip(learners.items(), "*sD^v<>o", strict=False):
            size = 15 if learner == "sketchd" else 7
            axes.plot(r["kafka_answering"], 100 * r["accuracy"], marker, markersize=size, label=learner)
        axes.margins(0.1)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter("")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--plot", type=Path, help="PNG file for accuracy against throughput")
    options = parser.parse_args()
    files = {name: prepare(options.data, name) for name in options.sets}
    results: dict[str, dict[str, Record]] = {}
    with kafka() as broker:
        for name, (train, test) in files.items():
            results[name] = measure(broker, options.peers, KINDS[name], train, test)
            report(name, results[name])
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
