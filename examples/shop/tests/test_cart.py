import pytest
import shop


def test_empty_cart():
    assert shop.total([]) == 0


def test_unknown_item():
    with pytest.raises(KeyError):
        shop.total(["sofa"])


def test_total():
    assert shop.total(["tea", "mug"]) == 16
