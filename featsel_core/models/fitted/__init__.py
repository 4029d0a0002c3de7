"""The fitted blend as plain data, with prediction in NumPy. Nothing here imports numba."""
