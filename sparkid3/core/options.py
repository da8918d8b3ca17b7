"""The settings of one fit, checked without Spark."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sparkid3.core.errors import InputError, require_choice
from sparkid3.core.tree.leaf_values import ClassWeight, check_class_weight, check_threshold

CRITERIA = ("gain", "gain_ratio")
ENGINES = ("arrow", "sql")


@dataclass(frozen=True)
class Budget:
    """What may reach the driver at once."""

    row_bytes: int = 128 << 20  # of encoded rows, fetched to finish without Spark
    cells: int = 32_000_000  # of histograms per pass; at least one batch of nodes is counted


@dataclass(frozen=True)
class GrowOptions:
    textbook: bool = False
    criterion: str = "gain"
    merge_values: bool | None = None  # None: as the rule does by itself
    max_depth: int | None = None
    min_instances_per_node: int = 1
    min_info_gain: float = 0.0
    pruning_confidence: float | None = None  # if set, C4.5's pruning follows; 0 for none at all
    max_leaves: int | None = None
    regression: bool = False

    def __post_init__(self) -> None:
        require_choice("The criterion", self.criterion, CRITERIA)
        if self.max_depth is not None and self.max_depth < 0:
            raise InputError("The maximum depth must be 0 or more.")
        if self.max_leaves is not None and self.max_leaves < 1:
            raise InputError("The maximum number of leaves must be 1 or more.")
        if self.min_instances_per_node < 1:
            raise InputError("The minimum number of instances per node must be 1 or more.")
        if not self.min_info_gain >= 0:
            raise InputError("The minimum information gain must be 0 or more.")
        if self.pruning_confidence is not None and not 0 <= self.pruning_confidence <= 0.5:
            raise InputError(
                "The pruning confidence must be above 0 and at most 0.5 (lower prunes more), "
                "or exactly 0 for no pruning."
            )


def check_engine(engine: str) -> None:
    require_choice("The engine", engine, ENGINES)


def checked_tree_options(
    engine: str, threshold: float | None = None, class_weight: ClassWeight = None, **growing: Any
) -> GrowOptions:
    """Refuse whatever can be refused before the table is seen."""
    check_engine(engine)
    check_class_weight(class_weight)
    check_threshold(threshold)
    return GrowOptions(**growing)
