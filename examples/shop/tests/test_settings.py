import pytest
import shop


def test_switch_currency():
    shop.switch_currency("EUR")
    assert shop.price("kettle") == 27


def test_unknown_currency():
    with pytest.raises(ValueError, match="unknown currency"):
        shop.switch_currency("XXX")
