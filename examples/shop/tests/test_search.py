import pytest
import shop


@pytest.mark.parametrize("text", ["tea", "TEA", "ea"])
def test_finds_tea(text):
    assert shop.search(text) == ["tea"]


def test_finds_nothing():
    assert shop.search("sofa") == []
