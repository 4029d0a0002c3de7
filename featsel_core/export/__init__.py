"""Export a run: reduced, prediction and feature tables, a report, a script and a run file."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
