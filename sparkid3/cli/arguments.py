"""Each command's flags. Those of an estimator are its parameters, and take its defaults."""

from dataclasses import dataclass

from sparkid3.cli.flags import (
    CLASS,
    COLUMN,
    COLUMNS,
    DAY,
    NUMBER,
    PATH,
    SWITCH,
    TEXT,
    WEIGHTS,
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
    Flag("weight-col", COLUMN, "row weights; whole numbers count as repeated rows"),
    Flag("textbook", SWITCH, "raw gain, with no corrections, guards or pruning"),
    Flag("engine", TEXT, "how Spark counts: arrow (default) or sql"),
]
BUDGET = [
    Flag("driver-budget-mb", NUMBER, "megabytes of encoded rows that the driver may fetch"),
    Flag("max-cells-per-pass", WHOLE, "the most counts fetched by one Spark job"),
]
GROWING = [
    Flag("criterion", TEXT, "gain (default) or gain_ratio"),
    Flag("merge-values", SWITCH, "let values that behave alike share a branch"),
    Flag("max-depth", WHOLE, "the most edges on a path"),
    Flag("min-instances-per-node", WHOLE, "the fewest rows in a branch"),
    Flag("min-info-gain", NUMBER, "the least gain of a split, in bits"),
    Flag("pruning-confidence", NUMBER, "lower prunes more, 0 not at all (default 0.25)"),
    Flag("class-weight", WEIGHTS, "'balanced', or weights such as yes=5,no=1"),
]
DECIDING = [
    Flag("positive-label", CLASS, "the class of interest"),
    Flag("threshold", NUMBER, "predict the positive class from this probability up"),
]
NAMING = [
    Flag("prediction-col", COLUMN, "the predicted label (default prediction)"),
    Flag("probability-col", COLUMN, "the class probabilities (default probability); '' for none"),
    Flag("leaf-col", COLUMN, "add the id of the node where each row stops"),
]
SEARCHING = [
    Flag("search", TEXT, "rank, forward (default), backward or bidirectional"),
    Flag("evaluator", TEXT, "gain (default), cfs, consistency, mrmr, jmi, cmim or tree"),
    Flag("num-features", WHOLE, "exactly this many, in place of the stopping rule"),
    Flag("threshold", NUMBER, "the least score that the rank search keeps"),
    Flag("include-cols", COLUMNS, "columns that are always selected"),
    Flag("preferred-cols", COLUMNS, "columns that win against near equals"),
    Flag("max-pairs", WHOLE, "the most pairs tried when no single addition helps"),
]
VALIDATING = [
    Flag("folds", WHOLE, "cross-validate with this many folds (default 10)"),
    Flag("group-col", COLUMN, "rows that share this column's value stay on one side"),
    Flag("time-col", COLUMN, "test on later rows than those trained on"),
]
_RAW = Flag("raw-prediction-col", COLUMN, "the probabilities again, for Spark's evaluators")
CLASSIFIER = [LABEL, *COUNTING, *BUDGET, *GROWING, *DECIDING, *NAMING, _RAW]
SELECTOR = [LABEL, *COUNTING, *BUDGET, *SEARCHING]

FEATURES_FROM = Flag("features-from", PATH, "use the columns of a selection file or a history")
_REPORT = Flag("report", PATH, "also write a self-contained HTML report")
_FAIL_ON_LEAK = Flag("fail-on-leak", SWITCH, "exit 3 if a column gives the label away")
_OUTPUT_FORMAT = Flag("output-format", TEXT, "parquet, csv, tsv, json, orc or table")
_VERBOSE = Flag("verbose", SWITCH, "show Spark's own log, and tracebacks")
_JSON = Flag("json", SWITCH, "print the result as JSON")
_EVERY_JOB = {
    "reading": [*READING, *ROWS],
    "the run": [
        Flag("overwrite", SWITCH, "replace earlier results"),
        Flag("record", PATH, "where to write the run's record; by default with the results"),
        _JSON,
        _VERBOSE,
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


COMMANDS = {
    "train": Command(
        "Fit a tree, save it, and print it with a summary.",
        {
            "results": [Flag("model", PATH, "the directory to save to"), _REPORT, _FAIL_ON_LEAK],
            "the tree": [*CLASSIFIER, FEATURES_FROM],
            **_EVERY_JOB,
        },
        required=("data", "label"),
    ),
    "predict": Command(
        "Write the rows with a saved model's predictions.",
        {
            "results": [
                Flag("model", PATH, "a saved model"),
                Flag("output", PATH, "a .csv, .tsv or .json file, a directory or a table"),
                _OUTPUT_FORMAT,
                *NAMING,
                *DECIDING,
                Flag("fail-on-drift", NUMBER, "exit 3 if over this share drifted (0.1)", bare=0.1),
                _FAIL_ON_LEAK,
            ],
            **_EVERY_JOB,
        },
        required=("data", "model", "output"),
    ),
    "evaluate": Command(
        "Measure a saved model on a table, or cross-validate.",
        {
            "what to test": [Flag("model", PATH, "a saved model"), *VALIDATING],
            "the tree": [LABEL, *COUNTING, *BUDGET, *GROWING, *DECIDING, FEATURES_FROM],
            **_EVERY_JOB,
        },
        required=("data",),
    ),
    "rank": Command(
        "Rank the columns by information gain.",
        {
            "results": [
                Flag("output", PATH, "a .csv or .json file, a Parquet directory or a table"),
                _OUTPUT_FORMAT,
                Flag("redundancy", WHOLE, "compare the top N columns in pairs (12)", bare=12),
                _REPORT,
                _FAIL_ON_LEAK,
            ],
            "the ranking": [
                LABEL,
                Flag("by", TEXT, "adjusted_gain, gain, gain_ratio, symmetric_uncertainty, p_value"),
                *COUNTING,
            ],
            "stored counts": [
                Flag("counts", PATH, "the directory of each period's counts"),
                Flag("date", DAY, "the period that DATA holds, and the end of the window"),
                Flag("window", WHOLE, "rank the last N stored periods; by default all"),
            ],
            **_EVERY_JOB,
        },
    ),
    "select": Command(
        "Search for the subset of columns that tells most about the label.",
        {
            "results": [Flag("output", PATH, "the selection, as JSON"), _REPORT, _FAIL_ON_LEAK],
            "the search": SELECTOR,
            "history": [
                Flag("history", PATH, "the directory that keeps each date's selection"),
                Flag("date", DAY, "this run's logical date; by default today"),
                Flag("fail-on-change", SWITCH, "exit 3 if a column enters or leaves"),
            ],
            **_EVERY_JOB,
        },
        required=("data", "label"),
    ),
    "show": Command(
        "Print or export a saved model.",
        {
            "the export": [
                Flag("format", TEXT, "text (default), rules, sql, json, dot, svg or html"),
                Flag("dialect", TEXT, "for sql: spark (default), duckdb, postgresql or sqlite"),
                Flag("max-depth", WHOLE, "for text, dot and svg: show this many levels"),
                _JSON,
                _VERBOSE,
            ]
        },
        required=("model",),
        subject=Flag("model", PATH, "a saved tree or selector, or a selection's .json file"),
    ),
}
