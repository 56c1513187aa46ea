import pytest


@pytest.fixture
def master(tmp_path):
    return tmp_path / "master.xlsx"
