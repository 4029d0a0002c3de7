"""Read a file, give its columns roles, and audit them.

The names in `__init__.pyi` are imported on first use, so that reading a file does not wait for scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
