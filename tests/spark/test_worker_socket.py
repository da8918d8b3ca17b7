"""A worker must not stay blocked in a write while its input piles up."""

import threading
import time

import pyarrow as pa
import pytest

from sparkid3 import InputError
from sparkid3.spark import tasks, worker_socket


@pytest.fixture
def worker_function(monkeypatch):
    """What Spark would run for a task, to be called here."""
    monkeypatch.setattr(tasks, "map_in_arrow", lambda frame, function, schema: function)
    return lambda task: tasks.emit(None, task)


def numbered_batches(count):
    return iter([pa.record_batch({"n": [n]}) for n in range(count)])


def echo(batches):
    for batch in batches:
        n = batch["n"][0].as_py()
        yield n, "x" * 100 * n


@pytest.mark.parametrize(
    "held_bytes", [150, worker_socket.HELD_BYTES], ids=["on disk", "in memory"]
)
def test_a_task_reads_all_its_input_before_it_writes(
    worker_function, monkeypatch, tmp_path, held_bytes
):
    monkeypatch.setattr(worker_socket, "HELD_BYTES", held_bytes)
    monkeypatch.setenv("SPARK_LOCAL_DIRS", f"{tmp_path},{tmp_path}")
    incoming = numbered_batches(4)
    outgoing = worker_function(echo)(incoming)
    first = next(outgoing)
    assert list(incoming) == []
    assert list(tasks.messages([first, *outgoing])) == [(n, "x" * 100 * n) for n in range(4)]
    assert list(tmp_path.iterdir()) == []


def test_a_task_that_meets_a_fault_sends_only_the_fault(worker_function):
    def failing(batches):
        yield 0, "counts"
        raise InputError("A weight is negative.")

    (sent,) = worker_function(failing)(numbered_batches(2))
    with pytest.raises(InputError, match="negative"):
        list(tasks.messages([sent]))


def test_a_stalled_task_reads_ahead_up_to_its_limit_and_loses_nothing(monkeypatch):
    tables, read, full = [pa.table({"n": [n]}) for n in range(20)], [], threading.Event()
    monkeypatch.setattr(worker_socket, "STALL_SECONDS", 0.01)
    monkeypatch.setattr(worker_socket, "STEP_BYTES", 2 * tables[0].nbytes)
    monkeypatch.setattr(worker_socket, "AHEAD_BYTES", 5 * tables[0].nbytes)

    def incoming():
        for table in tables:
            read.append(table)
            if len(read) == 6:
                full.set()
            yield table

    stream = worker_socket.read_ahead_on_stall(incoming())
    first = next(stream)
    assert full.wait(30)
    time.sleep(0.1)
    assert len(read) == 6
    assert [first, *stream] == tables
