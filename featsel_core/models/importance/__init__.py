"""Feature importance: out-of-bag permutation importance, and score tests on residuals."""
