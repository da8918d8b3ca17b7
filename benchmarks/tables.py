"""Synthetic tables whose label follows a hidden multiway tree or a smooth function, with noise."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

SIZES = [2, 3, 3, 4, 4, 5, 6, 8, 12, 20]
HIDDEN_DEPTH = 6
NOISE = 0.05


@dataclass(frozen=True)
class Shape:
    rows: int = 5_000_000
    columns: int = 30
    classes: int = 3
    files: int = 8
    seed: int = 1
    numeric: float = 0.0  # the share of columns that are continuous
    nulls: float = 0.0  # the share of cells that are null, in every third column
    skew: float = 2.0  # of the Dirichlet behind each column's value shares; lower is more skewed
    wide_values: int = 0  # if set, the last column has this many values, and matters
    smooth: bool = False  # two classes, by a noisy logistic function in place of the hidden tree

    @property
    def name(self) -> str:
        return "-".join(str(value) for value in vars(self).values())


def _scrambled(state: np.ndarray, salt: np.ndarray | int) -> np.ndarray:
    """The splitmix64 finaliser: a fresh random word for each distinct input."""
    word = state + np.atleast_1d(salt + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


def _labels(codes: np.ndarray, shape: Shape) -> np.ndarray:
    """Each node on a row's path gives every class a random vote, and deeper votes count less."""
    rows = np.arange(codes.shape[1])
    node = np.full(len(rows), shape.seed, np.uint64)
    votes = np.zeros((shape.classes, len(rows)), np.float32)
    for depth in range(HIDDEN_DEPTH):
        column = (_scrambled(node, 0) % np.uint64(shape.columns)).astype(np.int64)
        if shape.wide_values and depth == 1:
            column[:] = shape.columns - 1
        node = _scrambled(node, codes[column, rows] % 20 + 1)
        for klass in range(shape.classes):
            votes[klass] += (_scrambled(node, klass + 100) >> np.uint64(48)) * 0.75**depth
    return votes.argmax(axis=0)


def make_part(shape: Shape, rows: int, draw: int) -> pa.Table:
    fixed = np.random.default_rng(shape.seed)
    sizes = fixed.choice(SIZES, shape.columns)
    sizes[-1] = shape.wide_values or sizes[-1]
    shares = [fixed.dirichlet(np.full(size, shape.skew)) for size in sizes]
    rng = np.random.default_rng([shape.seed, draw])
    codes = np.stack([rng.choice(len(p), rows, p=p).astype(np.int32) for p in shares])
    labels = _labels(codes, shape)
    noisy = rng.random(rows) < NOISE
    labels[noisy] = rng.integers(0, shape.classes, noisy.sum())
    table, log_odds = {}, np.zeros(rows)
    for i, size in enumerate(sizes):
        missing = rng.random(rows) < shape.nulls if shape.nulls and i % 3 == 0 else None
        effects = fixed.normal(0, 1.5 * 0.85 ** (i * 7 % shape.columns), size)
        if i < shape.numeric * shape.columns:
            # The hidden tree sees only the whole part, so a model must find the thresholds.
            numbers = codes[i] + rng.random(rows)
            table[f"f{i}"] = pa.array(numbers * 10.0 ** (i % 4), mask=missing)
            log_odds += effects[0] * np.cos(3 * numbers / size)
        else:
            names = pa.array([f"v{i}_{code}" for code in range(size)])
            table[f"f{i}"] = names.take(pa.array(codes[i], mask=missing))
            log_odds += effects[codes[i]] - effects @ shares[i]
    if shape.smooth:
        labels = (rng.logistic(size=rows) < log_odds).astype(np.int64)
    table["label"] = pa.array([f"class{k}" for k in range(shape.classes)]).take(labels)
    return pa.table(table)


def parquet_table(folder: Path, shape: Shape, holdout_rows: int = 0) -> Path:
    """The table, or fresh rows under the same hidden tree. Written once."""
    path = folder / f"{shape.name}{f'-holdout{holdout_rows}' if holdout_rows else ''}.parquet"
    if not path.exists():
        draft = path.with_suffix(".draft")
        draft.mkdir(parents=True, exist_ok=True)
        rows, files = (holdout_rows, 1) if holdout_rows else (shape.rows, shape.files)
        # Rows are drawn in large parts, whatever the number of files.
        parts = max(1, min(files, rows * shape.columns // 20_000_000 + 1))
        for part in range(parts):
            table = make_part(shape, rows // parts, 0 if holdout_rows else part + 1)
            numbers = range(part, files, parts)
            bounds = np.linspace(0, len(table), len(numbers) + 1).astype(int)
            for number, start, stop in zip(numbers, bounds, bounds[1:], strict=False):
                pq.write_table(table[start:stop], draft / f"part-{number}.parquet")
        draft.rename(path)
    return path


def csv_copy(parquet: Path, folder: Path) -> Path:
    """The same rows as one CSV file."""
    path = folder / f"{parquet.stem}.csv"
    if not path.exists():
        table, draft = pq.read_table(parquet), path.with_suffix(".csv-draft")
        pa.csv.write_csv(table, draft, pa.csv.WriteOptions(quoting_style="none"))
        draft.rename(path)
    return path
