"""``python -m rsasim``."""

import sys

from rsasim.cli.main import main

sys.exit(main())
