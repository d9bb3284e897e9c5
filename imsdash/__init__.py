"""imsdash: from an imaging mass spectrometry scan to a map of tissue types.

The public names are listed in ``__init__.pyi``. They load on first use, so that ``imsdash --help``
needs no numerical library.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
