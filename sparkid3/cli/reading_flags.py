"""The flags that say how DATA is read. They are the options of `read_table`."""

from sparkid3.cli.flags import MARKERS, TEXT, Flag

READING = [
    Flag("format", TEXT, "csv, tsv, parquet, orc, json or table; by default from the name"),
    Flag("separator", TEXT, "one character, or 'tab'"),
    Flag("encoding", TEXT, "such as utf-8 or cp1252"),
    Flag("missing", MARKERS, "what stands for a missing value besides an empty cell (default ?)"),
    Flag("letter-case", TEXT, "auto, fold or keep: whether K and k are one value"),
    Flag("decimal", TEXT, "the decimal mark, . or ,"),
    Flag("date-order", TEXT, "dmy or mdy"),
]
