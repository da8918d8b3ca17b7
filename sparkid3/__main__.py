import sys

from sparkid3.cli.main import main

sys.exit(main())
