"""Names that hold changing text, and names that only look as if they did."""

import pytest

from flaketui.identity.names import browser_of, may_change, steady
from flaketui.model import Test


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("[1] converter=shop.EuroConverter@{}", "e1822db4", "76543"),
        ("converts(Cart@{}, 2)", "1b6d3586", "4554617"),
        ("[2] [B@{}", "1b6d3586", "a4617c"),
        ("[2] [Ljava.lang.String;@{}", "1b6d3586", "a4617c"),
        ("[1] a.CartTest$$Lambda{}", "$412/0x0000000800c0b000@1b6d3586", "/0x00007f3a2c0b4a10@4554617c"),
        ("[1] Mock for Cart, hashCode: {}", "123456789", "9876543"),
        ("[1] jdk.proxy{}", "2.$Proxy14@1b6d3586", "3.$Proxy27@4554617c"),
        ("test_pays[<shop.Cart object at 0x{}>]", "7f3a2c0b4a10", "000001D2A3B4C5D6"),
        ("test_pays[<function <lambda> at 0x{}>-2]", "7f3a2c0b4a10", "104b3c5e0"),
        ("test_pays[<MagicMock name='cart' id='{}'>]", "140234567890", "4398765432"),
        ("is expected to eq #<Shop::Cart:0x{} @total=1>", "000055d0c0a1b2c8", "00007f3a2c0b4a10"),
        ("TestPays/&{{0x{}}}", "c000123456", "14000123456"),
        ("Pays/0 # GetParam() = 0x{}", "55d0c0a1b2c8", "7f3a2c0b4a10"),
        ("Pays/8-byte object <{}>", "60-3A 1B-C0 D0-55 00-00", "10-4A 0B-2C 3A-7F 00-00"),
        ("[1] /tmp/junit{}/a.txt", "1234567890123", "987654321098765"),
        ("pays{}", " (screenshots: /shots/2026-03-02_09-00-00/1.png)", ""),
        ("Chrome {} - [12 ms] - Cart: opens", "130.0", "131.0"),
        ("test_login[chrome-{}]", "130.0.6723.58", "131.0.6778.85"),
    ],
)  # fmt: skip
def test_a_title_with_changing_text_names_one_test(template, one, other):
    first, second = (Test.named("shop.Test", template.format(text)) for text in (one, other))
    assert steady(first) == steady(second) == steady(steady(first))
    assert may_change([first.title])


@pytest.mark.parametrize(
    ("classname", "rest", "browser"),
    [
        ("Chrome_Headless_130_0_0_0_(Linux_x86_64).Cart", "Cart", "chrome headless"),
        ("HeadlessChrome 79.0.3945 (Mac OS X 10.15.2).Cart total", "Cart total", "headlesschrome"),
        ("Firefox_133_0_(Ubuntu_0_0_0)..Cart", "Cart", "firefox"),
        ("Edge 120.0", "", "edge"),
        ("chrome.130_0_6723_58.linux.Cart", "Cart", "chrome"),
    ],
)
def test_a_browser_leaves_the_class_name(classname, rest, browser):
    assert steady(Test.named(classname, "opens")) == Test.named(rest, "opens")
    assert browser_of(classname).name == browser
    assert may_change([classname])


@pytest.mark.parametrize(
    "title",
    [
        "mails Bob@facade.com", "login[Admin@123456]", "adds an item @smoke @c0ffee1",
        "installs react@18", "parses 0xdeadbeef", "clamps 0x7fffffffffff", "jumps at 0x08000000",
        "finds 3f2a9c1e-1111-4222-8333-444455556666", "detects Chrome 120.0.0.0 (Windows)",
        "Chrome 120 is supported", "test_agent[chrome-120.0]", "sorts (unstable)", "Edge 1.5",
    ],
)  # fmt: skip
def test_a_chosen_name_keeps_its_id(title):
    test = Test.named("shop.Test", title)
    assert steady(test) is test
