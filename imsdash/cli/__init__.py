"""The command line. Parsing loads nothing numerical; each command imports what it needs."""

import gc
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from imsdash.cli.parser import build_parser
from imsdash.core import progress
from imsdash.core.errors import ImsdashError

_QUIET_S = 1.0


class _Ticker:
    """Prints progress to standard error, at most once a second."""

    def __init__(self) -> None:
        self.last = time.monotonic()

    def __call__(self, step: str | None, share: float | None) -> None:
        if step and time.monotonic() - self.last > _QUIET_S and share is not None:
            self.last = time.monotonic()
            print(f"{step}: {share:.0%}", file=sys.stderr, flush=True)


def _imported(name: str) -> ModuleType:
    """Import without the garbage collector, whose sweeps over the libraries cost half a second."""
    if name not in sys.modules:
        gc.disable()
        import_module(name)
        gc.freeze()
        gc.enable()
    return sys.modules[name]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        arguments = build_parser().parse_args(argv)
        module, _, function = arguments.run.partition(".")
        command = getattr(_imported(f"imsdash.cli.{module}"), function)
        with progress.listening(_Ticker()):
            return int(command(arguments) or 0)
    except ImsdashError as error:
        message = str(error)
    except BrokenPipeError:
        return 1
    except OSError as error:
        message = f"{error.filename or 'System'}: {error.strerror or error}."
    except MemoryError:
        message = "The machine ran out of memory."
    except KeyboardInterrupt:
        return 130
    print(f"imsdash: {message}", file=sys.stderr)
    return 1
