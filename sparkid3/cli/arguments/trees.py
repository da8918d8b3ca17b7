"""The flags of `train`, `predict` and `evaluate`."""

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
from sparkid3.cli.flags import (
    CLASS,
    COLUMN,
    LEVELS,
    NUMBER,
    PATH,
    SWITCH,
    TEXT,
    WEIGHTS,
    WHOLE,
    Flag,
)

GROWING = [
    Flag("criterion", TEXT, "gain (default) or gain_ratio"),
    Flag("merge-values", SWITCH, "let values that behave alike share a branch (the default)"),
    Flag("max-leaves", WHOLE, "the best tree of at most this many leaves"),
    Flag("max-depth", WHOLE, "the most edges on a path"),
    Flag("min-instances-per-node", WHOLE, "the fewest rows in a branch"),
    Flag("min-info-gain", NUMBER, "the least gain of a split, in bits"),
    Flag("pruning-confidence", NUMBER, "also prune as C4.5 does, more if lower; 0 prunes nothing"),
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
    Flag("reasons-col", COLUMN, "add the largest contributions to each prediction"),
]
VALIDATING = [
    Flag("folds", WHOLE, "cross-validate with this many folds (default 10)"),
    Flag("group-col", COLUMN, "rows that share this column's value stay on one side"),
    Flag("time-col", COLUMN, "test on later rows than those trained on"),
]
_RAW = Flag("raw-prediction-col", COLUMN, "the probabilities again, for Spark's evaluators")
CLASSIFIER = [LABEL, *COUNTING, *BUDGET, *GROWING, *DECIDING, *NAMING, _RAW]
QUANTILES = Flag("quantile-cols", LEVELS, "for a numeric label, add quantiles: low=0.1,high=0.9")
TASK = Flag("task", TEXT, "classification (default), or regression for a numeric label")
_CLASSES_ONLY = "textbook criterion min-info-gain pruning-confidence class-weight probability-col"
CLASSES_ONLY = [
    *(flag for flag in CLASSIFIER if flag.name in _CLASSES_ONLY.split()),
    *DECIDING,
    _RAW,
]
REGRESSOR = [*(flag for flag in CLASSIFIER if flag not in CLASSES_ONLY), QUANTILES]
FEATURES_FROM = Flag("features-from", PATH, "use the columns of a selection file or a history")

COMMANDS = {
    "train": Command(
        "Fit a tree, save it, and print it with a summary.",
        {
            "results": [Flag("model", PATH, "the directory to save to"), REPORT, FAIL_ON_LEAK],
            "the tree": [TASK, *CLASSIFIER, QUANTILES, FEATURES_FROM],
            **EVERY_JOB,
        },
        required=("data", "label"),
    ),
    "predict": Command(
        "Write the rows with a saved model's predictions.",
        {
            "results": [
                Flag("model", PATH, "a saved model"),
                Flag("output", PATH, "a .csv, .tsv or .json file, a directory or a table"),
                OUTPUT_FORMAT,
                *NAMING,
                QUANTILES,
                *DECIDING,
                Flag("fail-on-drift", NUMBER, "exit 3 if over this share drifted (0.1)", bare=0.1),
                FAIL_ON_LEAK,
            ],
            **EVERY_JOB,
        },
        required=("data", "model", "output"),
    ),
    "evaluate": Command(
        "Measure a saved model on a table, or cross-validate.",
        {
            "what to test": [Flag("model", PATH, "a saved model"), *VALIDATING],
            "the tree": [TASK, LABEL, *COUNTING, *BUDGET, *GROWING, *DECIDING, FEATURES_FROM],
            **EVERY_JOB,
        },
        required=("data",),
    ),
}
