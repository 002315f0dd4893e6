import pytest


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    """These tests make hundreds of calls, and two boosted trees read a table as many do."""
    monkeypatch.setattr("tabsight._difficulty.boosted._MAX_TREES", 2)
