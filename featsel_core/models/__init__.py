"""The built-in models, their preprocessing, and the adapter for scikit-learn estimators."""
