"""Design matrices, target encoding, residualization and imputation of censored times."""
