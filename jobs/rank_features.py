"""`sparkid3 rank` for spark-submit. It takes the same arguments."""

import sys

from sparkid3.cli.main import main

sys.exit(main(["rank", *sys.argv[1:]]))
