"""Finding each row's node in SQL, which applies every branch's filter at once."""

from __future__ import annotations

import numpy as np
from pyspark.sql import DataFrame

from sparkid3.core.arrays import ranges
from sparkid3.core.tree.predictor import Predictor
from sparkid3.core.tree.structure import Branches
from sparkid3.spark.sql.encoding import Layout, field_sql
from sparkid3.spark.sql.literals import array_sql


def with_places(coded: DataFrame, layout: Layout, tree: Branches, nodes: np.ndarray) -> DataFrame:
    """The rows that stop at one of `nodes`, each with that node's position there as `place`.

    A row on its way holds a state. Its lower half is the address of the code to test, and its upper
    half is where that code's run starts in the level's look-up. A row that has arrived holds
    -1 - place.
    """
    predictor, place = Predictor(tree), np.full(tree.n_nodes, -1)
    place[nodes] = np.arange(len(nodes))
    leads_there = place >= 0
    for level in reversed(tree.levels):
        leads_there[level] |= tree.sum_of_children(leads_there, level) > 0
    passes = leads_there & predictor.splits
    sizes = np.where(passes, predictor.top_code + 1, 0)
    dropped = -1 - len(nodes)
    stopped = np.where(place >= 0, -1 - place, dropped)
    state, addresses = stopped.copy(), layout.address(predictor.column, predictor.column)
    for level in tree.levels:
        starts = np.cumsum(sizes[level]) - sizes[level]
        state[level] = np.where(passes[level], (starts << 32) + addresses[level], state[level])
    rows = coded.selectExpr("words", f"{state[0]}L as state")
    for level in tree.levels:
        if not len(inner := level.start + np.flatnonzero(passes[level])):
            break
        keys = ranges(predictor.offset[inner], sizes[inner])
        targets = predictor.targets[np.searchsorted(predictor.keys, keys, "right") - 1]
        look_up = np.where(targets < level.stop, stopped[targets], state[targets])
        step = f"get({array_sql(look_up)}, int(shiftright(state, 32) + {field_sql('state')}))"
        rows = rows.selectExpr("words", f"if(state < 0, state, {step}) as state")
    # Exploding drops the other rows. A filter would be pushed down, and repeat every step.
    arrived = f"explode(if(state > {dropped}, array(-1 - state), null)) as place"
    return rows.selectExpr("words", arrived)
