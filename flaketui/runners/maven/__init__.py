"""Maven's Surefire and Failsafe. A core extension leaves the quarantined tests out."""

import re

from flaketui.model import Test
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.maven import extension
from flaketui.runners.reported import ReportedRunner


class Maven(ReportedRunner):
    name = "Maven"
    programs = ("mvn", "mvnw")
    usual_command = ("mvn", "-q", "test")
    writes_where_told = False

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        extension.load(command)

    def selecting(self) -> list[str]:
        test, method = self.target.test, re.split(r"[({\[]", self.own_name)[0]
        if self.own_name.startswith(f"{method}["):
            # To JUnit 4 the parameters are a part of the name. Punctuation would split the pattern.
            method += "+" + re.sub(r"[^\w\[\]]", "?", self.own_name)
        module = "/".join(self.module_of(test))
        return [
            *self.command,
            *(["-pl", f"./{module}", "-am"] if module else []),
            f"-Dtest={test.file}#{method}",
            # The modules that it depends on have no such test. Surefire 2 knows only the second.
            "-Dsurefire.failIfNoSpecifiedTests=false",
            "-DfailIfNoTests=false",
            "-Dsurefire.rerunFailingTestsCount=0",
        ]

    def is_target(self, test: Test) -> bool:
        return test.test_id == self.target.test.test_id


RUNNER = Maven
