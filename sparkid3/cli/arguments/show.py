"""The flags of `show`."""

from sparkid3.cli.arguments.common import JSON, VERBOSE, Command
from sparkid3.cli.flags import PATH, TEXT, WHOLE, Flag

COMMANDS = {
    "show": Command(
        "Print or export a saved model.",
        {
            "the export": [
                Flag("format", TEXT, "text (default), rules, sql, json, dot, svg or html"),
                Flag("dialect", TEXT, "for sql: spark (default), duckdb, postgresql or sqlite"),
                Flag("max-depth", WHOLE, "for text, dot and svg: show this many levels"),
                JSON,
                VERBOSE,
            ]
        },
        required=("model",),
        subject=Flag("model", PATH, "a saved tree or selector, or a selection's .json file"),
    ),
}
