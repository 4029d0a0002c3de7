"""The stages of a run: the searches, nested cross-validation and the recommendation."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
