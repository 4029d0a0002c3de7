"""Use a scikit-learn compatible estimator as a model. Imported lazily, as scikit-learn loads slowly."""
