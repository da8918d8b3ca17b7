"""How a subset search's rows are shared out among tasks. The job is run here without Spark."""

import pickle
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest
from support.fitting import stats_of_arrays

from sparkid3.core.stats.joint_counts import GroupSummary, add_summaries
from sparkid3.spark.arrow.joint_counts import _Job

ROWS = 60_000
FLAGS = tuple(range(8))
STEPS = {
    "forward": [(*FLAGS, column) for column in range(8, 16)],
    "backward": [tuple(c for c in range(16) if c != gone) for gone in range(8, 16)],
}


@pytest.mark.parametrize("step", STEPS)
def test_rows_that_mostly_agree_do_not_land_in_one_task(step):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 8, (16, ROWS))
    codes[:8, rng.random(ROWS) < 0.9] = 0
    columns = {f"c{i}": column for i, column in enumerate(codes)}
    stats, counter = stats_of_arrays(pa.table({**columns, "y": rng.integers(0, 3, ROWS)}), "y")
    job, sent = _Job([], STEPS[step], stats, ROWS, tasks=4), defaultdict(list)
    for key, content in job.count(map(counter.rows.take, np.split(np.arange(ROWS), 3))):
        sent[key].append(content)

    largest = max(len(pickle.dumps(parts)) for parts in sent.values())
    assert largest < 0.15 * counter.rows.codes.nbytes
    reduced = [job.reduce(key, parts) for key, parts in sent.items()]
    for subset, expected in zip(STEPS[step], counter.summarise(STEPS[step]), strict=True):
        found = add_summaries([GroupSummary(**each[subset]) for each in reduced if subset in each])
        assert found.majority == expected.majority
        assert np.array_equal(found.groups, expected.groups)
        assert np.array_equal(found.cells, expected.cells)
