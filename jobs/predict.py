"""`sparkid3 predict` for spark-submit. It takes the same arguments."""

import sys

from sparkid3.cli.main import main

sys.exit(main(["predict", *sys.argv[1:]]))
