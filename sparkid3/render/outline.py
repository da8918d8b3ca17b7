"""Walking a tree in reading order, and choosing how much of a large one to show.

Nodes are numbered level by level, so any top part of a tree is its first `shown` nodes.
"""

from bisect import bisect_right
from collections.abc import Iterator

from sparkid3.core.errors import InputError
from sparkid3.core.tree.structure import Branches
from sparkid3.render.wording import counted

PREVIEW_NODES = 100


def nodes_to_depth(tree: Branches, max_depth: int | None) -> int:
    if max_depth is None:
        return tree.n_nodes
    if max_depth < 0:
        raise InputError(f"max_depth is {max_depth}; use 0 or more, or None for the whole tree.")
    return tree.level_starts[min(max_depth + 1, len(tree.level_starts) - 1)]


def nodes_in_preview(tree: Branches) -> int:
    """As many whole levels as fit a preview, or part of the first if even that does not."""
    fitting = tree.level_starts[bisect_right(tree.level_starts, PREVIEW_NODES) - 1]
    return fitting if fitting > 1 else min(PREVIEW_NODES, tree.n_nodes)


def depth_first(tree: Branches, shown: int) -> Iterator[int]:
    """The first `shown` nodes, each followed by those below it."""
    starts = tree.child_starts.clip(max=shown).tolist()
    pending = [0]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(range(starts[node], starts[node + 1])))


def subtree_sizes(tree: Branches) -> list[int]:
    """How many nodes each subtree has, its top included."""
    sizes, parents = [1] * tree.n_nodes, tree.parent.tolist()
    for node in range(tree.n_nodes - 1, 0, -1):
        sizes[parents[node]] += sizes[node]
    return sizes


def hidden_below(tree: Branches, shown: int) -> dict[int, int]:
    """For each shown node with children that are not shown, how many nodes that hides."""
    sizes = subtree_sizes(tree)
    hidden: dict[int, int] = {}
    for node in range(shown, tree.child_starts[shown]):
        parent = int(tree.parent[node])
        hidden[parent] = hidden.get(parent, 0) + sizes[node]
    return hidden


def hidden_note(tree: Branches, shown: int) -> str:
    if shown == tree.n_nodes:
        return ""
    return (
        f"Shown to depth {tree.depths[shown - 1]} of {tree.depths[-1]:,}; "
        f"{counted(tree.n_nodes - shown, 'node')} hidden."
    )
