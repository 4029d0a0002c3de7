"""Feature selection by a genetic algorithm and Boruta, with nested cross-validation.

Names are imported lazily, so that `featsel --help` does not import numba and scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
