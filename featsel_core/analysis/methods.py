"""The registry of selection methods, in execution and display order."""

from featsel_core.boruta.method import Boruta
from featsel_core.genetic.method import Genetic
from featsel_core.selection.method import SearchMethod

METHODS: dict[str, type[SearchMethod]] = {method.key: method for method in (Genetic, Boruta)}
