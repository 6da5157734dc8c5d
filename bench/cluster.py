"""Apache Kafka and a sketchd daemon as child processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from common import Record, tool


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(*command: object, output: int = subprocess.PIPE) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stdout=output) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def kafka() -> Iterator[str]:
    """Run a broker, and give its address."""
    port, script = free_port(), Path(__file__).parent.parent / "scripts/kafka/run"
    # The serial collector's pauses of up to 45 ms would make up the p99.
    os.environ.setdefault("KAFKA_HEAP_OPTS", "-Xms4g -Xmx4g -XX:+AlwaysPreTouch -XX:+UseZGC")
    with tempfile.TemporaryDirectory() as folder, running(script, folder, port, free_port(), output=subprocess.DEVNULL):
        address = f"127.0.0.1:{port}"
        AdminClient({"bootstrap.servers": address, "log_level": 0}).list_topics(timeout=300)
        yield address


def create(broker: str, *topics: str, partitions: int = 1) -> None:
    admin = AdminClient({"bootstrap.servers": broker})
    for created in admin.create_topics([NewTopic(topic, partitions) for topic in topics]).values():
        created.result()


def produce(broker: str, topic: str, values: Iterable[bytes]) -> None:
    producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True, "queue.buffering.max.messages": 0})
    for value in values:
        producer.produce(topic, value)
    producer.flush()


def reader(broker: str, topic: str) -> Consumer:
    """Return a consumer of a topic's first partition."""
    settings: dict[str, Any] = {"bootstrap.servers": broker, "group.id": topic, "fetch.queue.backoff.ms": 10}
    consumer = Consumer(settings)
    consumer.assign([TopicPartition(topic, 0, 0)])
    return consumer


class Service:
    """A child process that answers the queries of a topic on TOPIC.out."""

    def __init__(self, process: subprocess.Popen[bytes], broker: str, topic: str) -> None:
        self.process, self.broker, self.topic = process, broker, topic

    def cpu(self) -> float:
        ticks = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def memory(self, kind: str) -> float:
        """Return a line of the process's status in MiB, such as VmHWM for the peak."""
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split(f"{kind}:")[1].split()[0]) / 1024

    def settle(self) -> None:
        """Wait until the process is idle."""
        for before in iter(self.cpu, None):
            time.sleep(0.5)
            if self.cpu() - before < 0.03:
                return

    def send(self, file: Path, count: int, label_every: int, *flags: str) -> Record:
        where = f"-broker={self.broker}", f"-topic={self.topic}", f"-file={file}"
        return tool("load", *where, f"-count={count}", f"-label-every={label_every}", *flags)

    def backlog(self, file: Path, count: int, label_every: int) -> float:
        """Return the CPU time for records that wait when the process wakes, up to the answer to one more query."""
        consumer, output = (
            Consumer({"bootstrap.servers": self.broker, "group.id": "-"}),
            TopicPartition(f"{self.topic}.out", 0),
        )
        answers = consumer.get_watermark_offsets(output)[1] + (0 if label_every else count) + 1
        self.process.send_signal(signal.SIGSTOP)
        try:
            before = self.cpu()
            self.send(file, count, label_every)
            self.send(file, 1, 0)
        finally:
            self.process.send_signal(signal.SIGCONT)
        while consumer.get_watermark_offsets(output)[1] < answers:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.process.args!r} exited")
            time.sleep(0.02)
        consumer.close()
        return self.cpu() - before

    def steady(self, file: Path, rate: float, seconds: float, label_every: int) -> Record:
        """Send records at a rate, and return the latencies of the answers."""
        return self.send(file, int(rate * seconds), label_every, f"-rate={rate}")


class Daemon(Service):
    """A running `sketchd run`."""

    def __init__(self, process: subprocess.Popen[bytes], broker: str, topic: str, address: str) -> None:
        super().__init__(process, broker, topic)
        self.address = address

    def wait(self, holds: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        """Return the first status for which holds is true."""
        while self.process.poll() is None:
            with suppress(OSError), urllib.request.urlopen(f"http://{self.address}/v1/status") as response:
                status: dict[str, Any] = json.load(response)
                if status["ready"] and holds(status):
                    return status
            time.sleep(0.25)
        raise RuntimeError("sketchd exited")


@contextmanager
def daemon(broker: str, topic: str, folder: str, *arguments: object) -> Iterator[Daemon]:
    """Run sketchd from topic to topic.out."""
    address = f"127.0.0.1:{free_port()}"
    topics = ["--brokers", broker, "--input", topic, "--output", f"{topic}.out"]
    settings = ["--data-dir", folder, "--listen", address, "--set", "log.level=error"]
    with running("sketchd", "run", *topics, *settings, *arguments) as process:
        yield Daemon(process, broker, topic, address)
