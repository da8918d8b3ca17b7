"""The colour of each class, the same in every picture of a tree."""

from dataclasses import dataclass

import numpy as np

from sparkid3.core.tree.structure import FlatTree
from sparkid3.render.wording import amount_words, class_names, counted

# The first six are from Okabe and Ito's set, which stays distinct under colour blindness.
COLOURS = ["#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b4c9a", "#8c6d31"]
OTHER = "#9aa3ad"


@dataclass(frozen=True)
class Palette:
    """The largest classes have a colour each, and the rest share one.

    A regression tree's nodes blend two colours, from its lowest mean to its highest.
    """

    names: list[str]  # by colour
    colours: list[str]
    counts: np.ndarray  # (nodes, colours)
    node_colours: list[str]

    @classmethod
    def of(cls, flat: FlatTree) -> Palette:
        if flat.numeric:
            return cls._of_means(flat, flat.numeric.means)
        classes = class_names(flat)
        largest = np.sort(np.argsort(-flat.counts[0], kind="stable")[: len(COLOURS)]).tolist()
        own = dict(zip(largest, COLOURS, strict=False))
        names, colours = [classes[k] for k in own], list(own.values())
        counts, is_other = flat.counts[:, largest], ~np.isin(np.arange(len(classes)), largest)
        if is_other.any():
            names.append(counted(int(is_other.sum()), "other class", "other classes"))
            colours.append(OTHER)
            counts = np.column_stack([counts, flat.counts @ is_other])
        return cls(names, colours, counts, [own.get(k, OTHER) for k in flat.prediction.tolist()])

    @classmethod
    def _of_means(cls, flat: FlatTree, means: np.ndarray) -> Palette:
        height = (means - means.min()) / (np.ptp(means) or 1)
        shares = np.column_stack([height, 1 - height])
        ends = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS[:2]])
        blends = ["#" + blend.tobytes().hex() for blend in np.rint(shares @ ends).astype(np.uint8)]
        names = [amount_words(mean, flat) for mean in (means.max(), means.min())]
        return cls(names, COLOURS[:2], shares, blends)
