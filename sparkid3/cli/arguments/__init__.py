"""Each command's flags. Those of an estimator are its parameters, and take its defaults."""

from sparkid3.cli.arguments import selection, show, trees
from sparkid3.cli.arguments.selection import SELECTOR

__all__ = ["COMMANDS", "SELECTOR"]

COMMANDS = trees.COMMANDS | selection.COMMANDS | show.COMMANDS
