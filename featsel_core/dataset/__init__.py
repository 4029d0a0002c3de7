"""The encoded dataset, its target, cost constraints, feature subsets and cross-validation splits."""

from featsel_core.dataset.encoded import EncodedDataset

__all__ = ["EncodedDataset"]
