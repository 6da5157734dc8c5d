"""Apache Kafka and a sketchd daemon as child processes, on loopback."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def kafka() -> Iterator[str]:
    """Run a broker, and give its address."""
    port, script = free_port(), Path(__file__).parent.parent / "scripts/kafka/run"
    with tempfile.TemporaryDirectory() as folder, running(script, folder, port, free_port()):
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


def read(broker: str, topic: str, count: int) -> list[Message]:
    consumer = reader(broker, topic)
    messages = consumer.consume(count, timeout=60)
    consumer.close()
    return list(messages)


class Daemon:
    """A running `sketchd run`."""

    def __init__(self, process: subprocess.Popen[bytes], address: str) -> None:
        self.process, self.address = process, address

    def wait(self, holds: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        """Return the first status for which holds is true."""
        while self.process.poll() is None:
            with suppress(OSError), urllib.request.urlopen(f"http://{self.address}/v1/status") as response:
                status: dict[str, Any] = json.load(response)
                if status["ready"] and holds(status):
                    return status
            time.sleep(0.25)
        raise RuntimeError("sketchd exited")

    def cpu(self) -> float:
        ticks = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def daemon(broker: str, topic: str, folder: str, *arguments: object) -> Iterator[Daemon]:
    """Run sketchd from topic to topic.out."""
    address = f"127.0.0.1:{free_port()}"
    topics = ["--brokers", broker, "--input", topic, "--output", f"{topic}.out"]
    settings = ["--data-dir", folder, "--listen", address, "--set", "log.level=error"]
    with running("sketchd", "run", *topics, *settings, *arguments) as process:
        yield Daemon(process, address)
