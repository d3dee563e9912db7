"""The browser or device of a WebdriverIO or TestCafe suite, which is its environment."""

import re

from flaketui.identity.names import NamedBrowser
from flaketui.model import Environment
from flaketui.readers.junit_elements import Suite
from flaketui.readers.namesakes import in_browser
from flaketui.readers.xml_stream import restore
from flaketui.redaction import clean_name

_CUCUMBER = "CucumberJUnitReport-"
_MOBILE_SYSTEMS = ("android", "ios", "tvos")
# On BrowserStack a class name starts with the model, while the capabilities have its serial.
_BROWSERSTACK_DEVICE = re.compile(r"[^.A-Z]+\.(?:android|ios)(?:\.[\d_]+)?(?=\.)")
_TESTCAFE_AGENT = re.compile(r"TestCafe Tests: (?P<name>[^,/]+?)(?: [\d.]+)? / (?P<system>[^,]+)")


def is_webdriverio(suite: Suite) -> bool:
    return "capabilities" in suite.properties


def without_capabilities(suite: Suite, classnames: list[str]) -> list[str]:
    """WebdriverIO starts each class name with them, unless it is given a package name."""
    start = f"{_capabilities(suite)}."
    starts = start, _CUCUMBER + start
    return [each.partition(start)[2] if each.startswith(starts) else each for each in classnames]


def with_browser_or_device(environment: Environment, suite: Suite) -> Environment:
    if agent := _TESTCAFE_AGENT.fullmatch(suite.name):  # it does not match several browsers
        return in_browser(environment, NamedBrowser(_clean(agent["name"]), agent["system"]))
    if not is_webdriverio(suite):
        return environment
    # A browser is chrome.130_0.linux. A device is android.serial.13.app, or serial.android.13.app.
    first, *others = _clean(_capabilities(suite)).split(".")
    if others and first in _MOBILE_SYSTEMS:
        return environment._replace(os=first, extra=(("device", others[0]),))
    if others and others[0] in _MOBILE_SYSTEMS:
        return environment._replace(os=others[0], extra=(("device", first),))
    return in_browser(environment, NamedBrowser(first, " ".join(others))) if first else environment


def _capabilities(suite: Suite) -> str:
    stated = suite.properties["capabilities"]
    classname = suite.cases[0].get("classname", "").removeprefix(_CUCUMBER)
    model = None if classname.startswith(f"{stated}.") else _BROWSERSTACK_DEVICE.match(classname)
    return model[0] if model else stated


def _clean(name: str) -> str:
    return clean_name(restore(name)).lower()
