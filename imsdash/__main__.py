"""``python -m imsdash``."""

import sys

from imsdash.cli import main

if __name__ == "__main__":
    sys.exit(main())
