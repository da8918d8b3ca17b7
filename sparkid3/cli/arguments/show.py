"""The flags of `show`."""

from sparkid3.cli.arguments.common import JSON, VERBOSE, Command
from sparkid3.cli.flags import PATH, TEXT, WHOLE, Flag

COMMANDS = {
    "show": Command(
        "Print or export a saved model.",
        {
            "the export": [
                Flag(
                    "format",
                    TEXT,
                    "text (default), segments, rules, sql, pmml, json, dot, svg or html",
                ),
                Flag("max-leaves", WHOLE, "show the best subtree of this size (segments: 12)"),
                Flag("positive-label", TEXT, "for segments, sql and html: the class to show"),
                Flag(
                    "dialect",
                    TEXT,
                    "for sql: spark (default), duckdb, postgresql, sqlite, ansi, snowflake "
                    "or bigquery",
                ),
                Flag("sql-output", TEXT, "for sql: prediction (default), probability or leaf"),
                Flag("max-depth", WHOLE, "for text, dot and svg: show this many levels"),
                JSON,
                VERBOSE,
            ]
        },
        required=("model",),
        subject=Flag("model", PATH, "a saved tree or selector, or a selection's .json file"),
    ),
}
