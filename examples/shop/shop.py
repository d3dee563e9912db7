"""A very small shop."""

RATES = {"USD": 1.0, "EUR": 0.9}
PRICES = {"tea": 4.0, "mug": 12.0, "kettle": 30.0}
settings = {"currency": "USD"}


def switch_currency(code):
    if code not in RATES:
        raise ValueError(f"unknown currency: {code}")
    settings["currency"] = code


def price(item):
    return round(PRICES[item] * RATES[settings["currency"]], 2)


def total(items):
    return sum(map(price, items))


def search(text):
    return sorted(item for item in PRICES if text.lower() in item)
