"""Every runner that a hunt can drive, under the name that reports give it."""

from flaketui.runners.go import Go
from flaketui.runners.gradle import Gradle
from flaketui.runners.jest import Jest
from flaketui.runners.maven import Maven
from flaketui.runners.phpunit import PHPUnit
from flaketui.runners.playwright import Playwright
from flaketui.runners.pytest import Pytest
from flaketui.runners.rspec import RSpec
from flaketui.runners.trials import Driver
from flaketui.runners.vitest import Vitest

DRIVERS: dict[str, type[Driver]] = {
    each.name.lower(): each
    for each in (Pytest, Playwright, Go, Gradle, Jest, Maven, PHPUnit, RSpec, Vitest)
}
