"""The flags of `rank` and `select`."""

from sparkid3.cli.arguments.common import (
    BUDGET,
    COUNTING,
    EVERY_JOB,
    FAIL_ON_LEAK,
    LABEL,
    OUTPUT_FORMAT,
    REPORT,
    Command,
)
from sparkid3.cli.flags import BINS, CLASS, COLUMNS, DAY, NUMBER, PATH, SWITCH, TEXT, WHOLE, Flag

_FIGURES = "adjusted_gain, gain, gain_ratio, symmetric_uncertainty, p_value or information_value"
LABEL_BINS = Flag("label-bins", BINS, "bin a numeric label: a number of bins, or their edges")
SEARCHING = [
    Flag("search", TEXT, "rank, forward (default), backward or bidirectional"),
    Flag("evaluator", TEXT, "gain (default), cfs, consistency, mrmr, jmi, cmim or tree"),
    Flag("num-features", WHOLE, "exactly this many, in place of the stopping rule"),
    Flag("threshold", NUMBER, "the least score that the rank search keeps"),
    Flag("include-cols", COLUMNS, "columns that are always selected"),
    Flag("preferred-cols", COLUMNS, "columns that win against near equals"),
    Flag("max-pairs", WHOLE, "the most pairs tried when no single addition helps"),
]
SELECTOR = [LABEL, LABEL_BINS, *COUNTING, *BUDGET, *SEARCHING]

COMMANDS = {
    "rank": Command(
        "Rank the columns by information gain.",
        {
            "results": [
                Flag("output", PATH, "a .csv or .json file, a Parquet directory or a table"),
                OUTPUT_FORMAT,
                Flag("values", SWITCH, "show each column's values; --output then holds those"),
                Flag("redundancy", WHOLE, "compare the top N columns in pairs (12)", bare=12),
                REPORT,
                FAIL_ON_LEAK,
            ],
            "the ranking": [
                LABEL,
                LABEL_BINS,
                Flag("by", TEXT, f"the figure to rank by: {_FIGURES}"),
                Flag("positive-label", CLASS, "the class whose rate --values gives"),
                *COUNTING,
            ],
            "stored counts": [
                Flag("counts", PATH, "the directory of each period's counts"),
                Flag("date", DAY, "the period that DATA holds, and the end of the window"),
                Flag("window", WHOLE, "rank the last N stored periods; by default all"),
            ],
            **EVERY_JOB,
        },
    ),
    "select": Command(
        "Search for the subset of columns that tells most about the label.",
        {
            "results": [Flag("output", PATH, "the selection, as JSON"), REPORT, FAIL_ON_LEAK],
            "the search": SELECTOR,
            "history": [
                Flag("history", PATH, "the directory that keeps each date's selection"),
                Flag("date", DAY, "this run's logical date; by default today"),
                Flag("fail-on-change", SWITCH, "exit 3 if a column enters or leaves"),
            ],
            **EVERY_JOB,
        },
        required=("data", "label"),
    ),
}
