"""``python -m benchmarks [NAME ...]`` prints Markdown tables. Run it on an idle machine."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

NAMES = ("accuracy", "kmeans", "methods", "screen", "reading", "scale", "load", "interfaces")

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"The benchmarks are: {', '.join(NAMES)}.")
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            import_module(f"benchmarks.{name}").run(Path(folder))
