"""Growing a decision tree, and sending rows down it.

The tree grows a level at a time. For each level a `Counter` filters the rows to the open nodes and
returns their histograms: class counts by node, column and value. That is where the time goes on a
large table, and it runs on Spark until the open rows fit the driver's budget. Everything else
runs on the driver and sees only histograms: the split finder picks each node's split, the grower
records the level, and pruning and the leaf values finish the tree.
"""

from sparkid3.core.tree.structure import Reason

__all__ = ["Reason"]
