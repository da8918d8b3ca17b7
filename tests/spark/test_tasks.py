"""How a task's messages leave it."""

import pyarrow as pa
import pytest

from sparkid3 import InputError
from sparkid3.spark import tasks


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


@pytest.mark.parametrize("held_bytes", [150, tasks.HELD_BYTES], ids=["on disk", "in memory"])
def test_a_task_reads_all_its_input_before_it_writes(
    worker_function, monkeypatch, tmp_path, held_bytes
):
    monkeypatch.setattr(tasks, "HELD_BYTES", held_bytes)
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
