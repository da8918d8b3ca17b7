"""Turning a block into encoded rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.encoded_rows import EncodedRows, code_dtype
from sparkid3.core.data.matching import bin_codes
from sparkid3.core.data.schema import MISSING, Feature
from sparkid3.core.errors import changed_input
from sparkid3.spark.arrow.blocks import usable_rows
from sparkid3.spark.arrow.dictionaries import dictionary_of, numbers_of
from sparkid3.spark.weights import Weighting


def encode(
    block: pa.Table,
    features: Sequence[Feature],
    label: Feature,
    weighting: Weighting,
    bundles: Bundles | None,
) -> EncodedRows:
    block = usable_rows(block, weighting)
    dtype = code_dtype(np.array([feature.n_codes for feature in features]))
    codes = np.zeros((bundles.row_length if bundles else len(features), len(block)), dtype)
    for i, feature in enumerate(features):
        place, step = (bundles.of_column[i], int(bundles.step[i])) if bundles else (i, 1)
        codes[place] += _codes(block.column(i), feature, dtype, step)
    labels = _codes(block.column(-1), label, code_dtype(np.array([label.width])), 1) - 1
    matrix = _transposed(codes) if bundles else codes.T
    return EncodedRows(matrix, labels, weighting.of(block)[0], bundles=bundles)


def _codes(column: pa.ChunkedArray, feature: Feature, dtype: np.dtype, step: int) -> np.ndarray:
    """The column's codes, times `step`."""
    if not len(column):
        return np.zeros(0, dtype)
    if feature.ordered and not pa.types.is_dictionary(column.type):
        numbers, present = numbers_of(column)
        if not len(feature.values) and present.any():
            raise changed_input()
        return bin_codes(feature, numbers).astype(dtype, copy=False) * present * dtype.type(step)
    dictionary = dictionary_of(column)
    if feature.ordered:
        codes = _codes(pa.chunked_array([dictionary.values]), feature, dtype, step)
        return dictionary.by_row(np.append(codes, dtype.type(MISSING)))
    found = pc.index_in(dictionary.values, pa.array(feature.values, dictionary.values.type))
    codes = np.append(found.fill_null(feature.width - 1).to_numpy() + 1, [MISSING])
    is_unknown = found.null_count and not feature.other_share
    if is_unknown and dictionary.by_row(codes == feature.width).any():
        raise changed_input()
    return dictionary.by_row((codes * step).astype(dtype))


def _transposed(codes: np.ndarray) -> np.ndarray:
    """It goes a few rows at a time, which keeps both sides in the processor's cache."""
    result = np.empty(codes.shape[::-1], codes.dtype)
    step = max(64, (1 << 17) // max(1, len(codes)))
    for start in range(0, len(result), step):
        result[start : start + step] = codes[:, start : start + step].T
    return result
