"""Gradle. An init script is the adapter, and results come from the build's own reports."""

import json
import re
import shutil
from pathlib import Path, PurePath

from flaketui.model import Test
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.jvm import Listed, listed_for
from flaketui.runners.patterns import escaped, without_options
from flaketui.runners.reported import ReportedRunner

# After any other program, such as make or docker, "gradle" may be a target or an image.
_LAUNCHERS = ("sh", "bash", "env", "nice", "time", "timeout", "xvfb-run")


class Gradle(ReportedRunner):
    name = "Gradle"
    programs = ("gradle", "gradlew")
    usual_command = ("./gradlew", "test")
    writes_where_told = False

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        if not (rules := list(map(_as_json, listed_for("gradle", command)))):
            return
        # A daemon may have been started with other variables, so the script looks beside itself.
        script = shutil.copy(Path(__file__).with_name("adapter.gradle"), command.scratch)
        plan = {"rules": rules, "excused": str(command.results / "excused")}
        (command.scratch / "gradle-plan.json").write_text(json.dumps(plan))
        option = f"--init-script={script}"
        command.insert_for("gradle", option)
        at = cls.position_in(command.words)
        if at == 0 or (at and PurePath(command.words[0]).name in _LAUNCHERS and _runs(command, at)):
            command.words.insert(at + 1, option)

    def selecting(self) -> list[str]:
        test, method = self.target.test, re.split(r"[(\[]", self.own_name)[0].strip()
        words = without_options(self.command, "--tests")
        tasks = [word for word in words[1:] if re.fullmatch(r"[\w:]*[tT]est\w*", word)]
        task = tasks[-1] if tasks else "test"
        if ":" not in task and (module := self.module_of(test)):
            # The bare task would fail in each project that has no such test.
            task = ":".join(("", *module, task))
        others = [word for word in words if word not in (*tasks, "check", "build", "--build-cache")]
        # Unlike --rerun, which needs Gradle 7.6, cleaning the task's results works in any version.
        project, colon, name = task.rpartition(":")
        clean = f"{project}{colon}clean{name[0].upper()}{name[1:]}"
        # A display name is no method's name, and then the whole class has to run.
        wanted = f"{test.file}.{method}" if method.isidentifier() else test.file
        if method.isidentifier() and self.own_name.startswith(f"{method}["):
            wanted += "*"  # Old versions take JUnit 4's parameters for a part of the name.
        return [*others, "--no-build-cache", clean, task, f"--tests={wanted}"]

    def is_target(self, test: Test) -> bool:
        return test.test_id == self.target.test.test_id


def _runs(command: Instrumentation, at: int) -> bool:
    """The word is a script of this machine, and no other program stands before it."""
    between = command.words[1:at]
    return Path(command.words[at]).is_file() and all(re.match(r"-|\d|\w+=", e) for e in between)


def _as_json(listed: Listed) -> dict[str, str | None]:
    rule, class_name, title = listed.rule, escaped(listed.class_name), listed.rule.title
    if listed.name is None:
        class_name += r"(\$.+)?"
    elif not title:
        title = rf"^{escaped(listed.name)}([ \[(/]|$)"
    return {
        "source": str(rule.source) if rule.source else None,
        "className": class_name,
        "title": title,
        "id": rule.id,
        "idFile": rule.entry.test.file,
    }


RUNNER = Gradle
