"""Start the dashboard: ``python app.py`` is ``imsdash serve``."""

import sys

from imsdash.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
