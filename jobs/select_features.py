"""`sparkid3 select` for spark-submit. It takes the same arguments."""

import sys

from sparkid3.cli.main import main

sys.exit(main(["select", *sys.argv[1:]]))
