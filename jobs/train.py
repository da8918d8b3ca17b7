"""`sparkid3 train` for spark-submit. It takes the same arguments."""

import sys

from sparkid3.cli.main import main

sys.exit(main(["train", *sys.argv[1:]]))
