"""The sql engine's rows as small integer codes, and each row's node in a tree."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pyspark.sql import DataFrame

from sparkid3.core.arrays import ranges
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import Feature
from sparkid3.core.tree.predictor import Predictor
from sparkid3.core.tree.structure import Branches
from sparkid3.spark.sql.literals import array_sql

_SHORT_LIST = 16  # up to this many values are searched one by one


def coded_frame(stored: DataFrame, stats: TableStats, candidates: Sequence[str]) -> DataFrame:
    """The usable rows: feature i's code as k{i}, the class index as y, and the weight as w."""
    position = {name: i for i, name in enumerate(candidates)}
    sources = {f"k{i}": (f"c{position[f.name]}", f) for i, f in enumerate(stats.features)}
    sources["class"] = "y", stats.label
    searched = {name: own for name, own in sources.items() if len(own[1].values) > _SHORT_LIST}
    kept = [column for column, _ in sources.values()] + ["w", "token"]
    rows = stored.where("y is not null and w > 0")
    rows = rows.selectExpr(*kept, *(f"0 as {name}" for name in searched))
    # A binary search, one step to each projection, counts the listed values below the row's.
    # Each listed value is above the one before, also in Spark's order, which is by UTF-8 bytes.
    lists = {name: array_sql(feature.values[:-1]) for name, (_, feature) in searched.items()}
    longest = max((len(feature.values) for _, feature in searched.values()), default=0)
    for step in (1 << bit for bit in reversed(range(max(longest - 1, 0).bit_length()))):
        steps = (
            f"{name} + if(get({lists[name]}, {name} + {step - 1}) < {column}, {step}, 0) as {name}"
            if step < len(feature.values)
            else name
            for name, (column, feature) in searched.items()
        )
        rows = rows.selectExpr(*kept, *steps)
    codes = {name: _code_sql(feature, column, name) for name, (column, feature) in sources.items()}
    codes["y"] = f"{codes.pop('class')} - 1"
    code_type = "short" if stats.widths.max(initial=stats.label.width) < 2**15 - 1 else "int"
    typed = (f"cast({sql} as {code_type}) as {name}" for name, sql in codes.items())
    return rows.selectExpr(*typed, "w", "token")


def _code_sql(feature: Feature, column: str, below: str) -> str:
    """An unlisted category gets the code `width`."""
    values, is_short = feature.values, len(feature.values) <= _SHORT_LIST
    if not len(values):
        code = "1"
    elif feature.ordered and is_short:
        edges = array_sql(values)
        code = " + ".join(["1", *(f"int({edges}[{i}] < {column})" for i in range(len(values) - 1))])
    elif feature.ordered:
        code = f"{below} + 1"
    elif is_short:
        padded = f"array_position({array_sql(values)}, {column}) + {feature.width - 1}"
        code = f"({padded}) % {feature.width} + 1"
    else:
        code = f"if({array_sql(values)}[{below}] = {column}, {below} + 1, {feature.width})"
    return f"if({column} is null, 0, {code})"


def with_places(coded: DataFrame, tree: Branches, nodes: np.ndarray) -> DataFrame:
    """The rows that stop at one of `nodes`, each with that node's position there as `place`.

    This is every branch's filter at once. A row on its way holds a state, which names a column and
    the start of a run in the next level's look-up; a row that has arrived holds -1 - place.
    """
    predictor, place = Predictor(tree), np.full(tree.n_nodes, -1)
    place[nodes] = np.arange(len(nodes))
    leads_there = place >= 0
    for level in reversed(tree.levels):
        leads_there[level] |= tree.sum_of_children(leads_there, level) > 0
    passes, n_columns = leads_there & predictor.splits, len(tree.features) + 1
    sizes = np.where(passes, predictor.top_code + 1, 0)
    dropped = -1 - len(nodes)
    stopped = np.where(place >= 0, -1 - place, dropped)
    state = stopped.copy()
    for level in tree.levels:
        starts = np.cumsum(sizes[level]) - sizes[level]
        state[level] = np.where(
            passes[level], starts * n_columns + predictor.column[level], state[level]
        )
    kept = coded.columns
    rows = coded.selectExpr(*kept, f"{state[0]}L as state")
    for level in tree.levels:
        if not len(inner := level.start + np.flatnonzero(passes[level])):
            break
        keys = ranges(predictor.offset[inner], sizes[inner])
        targets = predictor.targets[np.searchsorted(predictor.keys, keys, "right") - 1]
        look_up = np.where(targets < level.stop, stopped[targets], state[targets])
        whens = (f"when {c} then k{c}" for c in np.unique(predictor.column[inner]))
        code = f"case state % {n_columns} {' '.join(whens)} end"
        step = f"get({array_sql(look_up)}, int(state div {n_columns}) + {code})"
        rows = rows.selectExpr(*kept, f"if(state < 0, state, {step}) as state")
    # Exploding drops the other rows. A filter would be pushed down, and repeat every step.
    arrived = f"explode(if(state > {dropped}, array(-1 - state), null)) as place"
    return rows.selectExpr(*kept, arrived)
