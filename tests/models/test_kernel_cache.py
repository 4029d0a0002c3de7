import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from featsel_core.kernels.compilation import compile_kernel


@pytest.fixture(autouse=True)
def use_temporary_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def build_kernel():
    def add_one(value):
        return value + 1

    return compile_kernel(add_one)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("content", [b"", b"not a pickle"])
def test_corrupt_cache_file_is_replaced(tmp_path, pattern, content):
    build_kernel()(1)
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(content)
    assert build_kernel()(1) == 2
    kernel = build_kernel()
    assert kernel(2) == 3
    assert kernel.stats.cache_hits


def test_kernel_runs_when_disk_is_full(monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", raise_disk_full)
    assert build_kernel()(1) == 2
