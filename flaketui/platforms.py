"""The browser or operating system that a free-text name points to."""

import re

OS_NAME = "os_name"
"""The environment key for a system's own name: ubuntu-22.04, where `os` is linux."""
BROWSERS = {
    "firefox": r"firefox|gecko|ff",
    "chromium": r"chromium|chrome|(?:ms)?edge|pixel|galaxy|nexus",
    "webkit": r"webkit|safari|iphone|ipad",
}
SYSTEMS = {
    "macos": r"mac(?:os|osx)?|osx|darwin",
    "windows": r"win(?:dows)?",
    "linux": r"linux|ubuntu|debian|alpine|fedora|centos|rhel|redhat|(?:open)?suse|sles"
    r"|(?:rocky|alma|amazon|oracle|arch)linux|amzn",
}
_PLAIN_SYSTEM = re.compile(r"(gnu/)?linux2?|mac ?(os ?x?)?|os ?x|darwin|win(32|64|dows([ _]nt)?)?")


def browser_in(name: str | None) -> str | None:
    """The engine that a free-text name such as "Mobile Safari" points to."""
    if name and re.search(r"edge[ _-]?cases?", name, re.IGNORECASE):
        return None
    return _named_in(name, BROWSERS)


def system_in(name: str | None) -> str | None:
    return _named_in(name, SYSTEMS)


def system_named(name: str | None) -> tuple[str | None, tuple[tuple[str, str], ...]]:
    """The `os`, and the system's own name where that says more: linux, and ubuntu-22.04."""
    own, system = (name or "").strip().lower(), system_in(name)
    if system is None:
        return own or None, ()
    return system, () if _PLAIN_SYSTEM.fullmatch(own) else ((OS_NAME, own),)


def _named_in(name: str | None, patterns: dict[str, str]) -> str | None:
    spellings = f"{name} {re.sub(r'(?<=[a-z])(?=[A-Z])', ' ', name)}" if name else ""
    words = re.findall("[a-z]+", spellings.lower())
    for known, pattern in patterns.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return known
    return None
