"""Drives Gradle."""

import re

from flaketui.model import Test
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.reported import ReportedRunner


class Gradle(ReportedRunner):
    name = "Gradle"
    programs = ("gradle", "gradlew")
    usual_command = ("./gradlew", "test")
    writes_where_told = False

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        pass

    def selecting(self) -> list[str]:
        test, method = self.target.test, re.split(r"[(\[]", self.own_name)[0].strip()
        tasks = [word for word in self.command[1:] if re.fullmatch(r"[\w:]*[tT]est\w*", word)]
        task = tasks[-1] if tasks else "test"
        if ":" not in task and (module := self.module_of(test)):
            # The bare task would fail in each project that has no such test.
            task = ":".join(("", *module, task))
        others = [word for word in self.command if word not in (*tasks, "check", "build")]
        # A display name is no method's name, and then the whole class has to run.
        wanted = f"{test.file}.{method}" if method.isidentifier() else test.file
        return [*others, task, "--rerun", f"--tests={wanted}"]

    def is_target(self, test: Test) -> bool:
        return test.test_id == self.target.test.test_id


RUNNER = Gradle
