"""`sparkid3 evaluate` for spark-submit. It takes the same arguments."""

import sys

from sparkid3.cli.main import main

sys.exit(main(["evaluate", *sys.argv[1:]]))
