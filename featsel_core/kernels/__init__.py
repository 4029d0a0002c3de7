"""numba kernels over flat arrays. Any edit in this directory invalidates the cache of all of them."""
