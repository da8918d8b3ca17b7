"""The flags that several commands share."""

from dataclasses import dataclass

from sparkid3.cli.flags import (
    COLUMN,
    COLUMNS,
    NUMBER,
    PATH,
    SWITCH,
    TEXT,
    WHOLE,
    Flag,
)
from sparkid3.cli.reading_flags import READING

ROWS = [
    Flag("where", TEXT, "keep the rows for which this Spark SQL condition holds"),
    Flag("sample", NUMBER, "keep about this share of the rows, chosen by their content"),
    Flag("seed", WHOLE, "which sample to take (default 0)"),
]
LABEL = Flag("label", COLUMN, "the column to predict")
COUNTING = [
    Flag("feature-cols", COLUMNS, "the candidate columns; by default all others"),
    Flag("exclude-cols", COLUMNS, "columns that are never candidates"),
    Flag("categorical-cols", COLUMNS, "numbers or dates that are categories"),
    Flag("weight-col", COLUMN, "how much each row matters"),
    Flag("count-col", COLUMN, "how many rows each row of an aggregated table stands for"),
    Flag("textbook", SWITCH, "raw gain, with no corrections, guards or pruning"),
    Flag("engine", TEXT, "how Spark counts: arrow (default) or sql"),
]
BUDGET = [
    Flag("driver-budget-mb", NUMBER, "megabytes of encoded rows that the driver may fetch"),
    Flag("max-cells-per-pass", WHOLE, "the most counts fetched by one Spark job"),
]
REPORT = Flag("report", PATH, "also write a self-contained HTML report")
FAIL_ON_LEAK = Flag("fail-on-leak", SWITCH, "exit 3 if a column gives the label away")
OUTPUT_FORMAT = Flag("output-format", TEXT, "parquet, csv, tsv, json, orc, delta or table")
VERBOSE = Flag("verbose", SWITCH, "show Spark's own log, and tracebacks")
JSON = Flag("json", SWITCH, "print the result as JSON")
EVERY_JOB = {
    "reading": [*READING, *ROWS],
    "the run": [
        Flag("overwrite", SWITCH, "replace earlier results"),
        Flag("record", PATH, "where to write the run's record; by default with the results"),
        JSON,
        VERBOSE,
    ],
}


@dataclass(frozen=True)
class Command:
    summary: str
    groups: dict[str, list[Flag]]
    required: tuple[str, ...] = ()
    subject: Flag = Flag("data", PATH, "a file, directory, glob or catalog table")  # noqa: RUF009

    @property
    def flags(self) -> list[Flag]:
        return [self.subject, *(flag for group in self.groups.values() for flag in group)]
