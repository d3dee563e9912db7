"""The manual's worked examples."""

import re


def transcript(page):
    """Each command of the page's console blocks, with the lines that it is shown to print."""
    blocks = "".join(re.findall(r"(?s)```console\n(.*?)```", page))
    steps = (each.splitlines() for each in re.split(r"(?m)^\$ ", blocks)[1:])
    return [(command, [line for line in lines if line != "..."]) for command, *lines in steps]


def assert_shown(shown, output):
    printed = iter(output.splitlines())
    for line in shown:
        assert line in printed, f"{line}\n\nis not where it should be in\n\n{output}"
