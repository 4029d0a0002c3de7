import pytest

from tests.export.runs import make_classification_frame, to_csv_bytes


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(to_csv_bytes(make_classification_frame()))
    return path
