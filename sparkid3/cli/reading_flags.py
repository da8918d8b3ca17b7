"""The flags that say how DATA is read. They are the options of `read_table`."""

from sparkid3.cli.flags import MARKERS, SWITCH, TEXT, Flag

READING = [
    Flag(
        "format", TEXT, "csv, tsv, xlsx, arff, parquet, orc, json, delta, table or a Spark source"
    ),
    Flag("separator", TEXT, "one character, or 'tab'"),
    Flag("encoding", TEXT, "such as utf-8 or cp1252"),
    Flag("header", SWITCH, "whether the table has a row of column names"),
    Flag("quote", TEXT, "the character around quoted cells (default \"), or 'none'"),
    Flag("escape", TEXT, 'what precedes a quote within a quoted cell: " or \\'),
    Flag("missing", MARKERS, "what stands for a missing value besides an empty cell (default ?)"),
    Flag("letter-case", TEXT, "auto, fold or keep: whether K and k are one value"),
    Flag("decimal", TEXT, "the decimal mark, . or ,"),
    Flag("date-order", TEXT, "dmy or mdy"),
]
