"""Builds the extension in LeaveOut.java for one command, and has Maven load it."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.jvm import Listed, listed_for, source_text
from flaketui.text import TITLE_SEPARATOR

_OPTION = "-Dmaven.ext.class.path="
_COMPONENTS = """<component-set><components><component>
  <role>org.apache.maven.execution.MojoExecutionListener</role>
  <role-hint>flaketui</role-hint>
  <implementation>flaketui.LeaveOut</implementation>
</component></components></component-set>
"""
# The compiler needs only these names of Maven's. Declaring them spares a search for its jars,
# which a script or ./mvnw may not even have downloaded yet.
_DECLARATIONS = {
    "MojoExecutionEvent": "public class MojoExecutionEvent {}",
    "MojoExecutionListener": "public interface MojoExecutionListener {}",
}


def load(command: Instrumentation) -> None:
    lines = list(filter(None, map(_line_for, listed_for("maven", command))))
    classes = command.scratch / "maven-extension"
    # Maven's script splits MAVEN_OPTS at spaces.
    if not lines or re.search(r"\s", str(classes)) or not _compile(command, classes):
        return
    (classes / "META-INF/plexus").mkdir(parents=True)
    (classes / "META-INF/plexus/components.xml").write_text(_COMPONENTS)
    (classes / "flaketui/exclusions.tsv").write_text("".join(lines), "utf-8")
    option = _OPTION + os.pathsep.join((*_other_extensions(command), str(classes)))
    command.append("MAVEN_OPTS", option)
    command.append_for("mvn", "MAVEN_OPTS", option)


def _line_for(listed: Listed) -> str | None:
    """The source, the class, the pattern for Surefire, and the name to show."""
    rule, name = listed.rule, listed.name
    classes = r"[\x2f\x5c]".join(map(_literal, listed.class_name.split(".")))
    if name is None:
        classes, methods = rf"{classes}(\$.+)?", ".*"
    elif rule.entry.group is not None:
        methods = rf"{_literal(name)}(\x5b.*)?"
    elif _is_selectable(name, listed):
        methods = _literal(name.removesuffix("()"))
    else:
        return None
    shown = TITLE_SEPARATOR.join((listed.class_name, name or "*"))
    pattern = rf"!%regex[{classes}\.class#{methods}]"
    return f"{rule.source or ''}\t{listed.class_name}\t{pattern}\t{shown}\n"


def _is_selectable(title: str, listed: Listed) -> bool:
    """JUnit 5 selects by the method's name alone. So it cannot leave out one invocation, such as
    adds(int)[1], or only one of two overloads. JUnit 4's adds[1] is a name of its own."""
    match = re.fullmatch(r"([^(){}\[\]]+)(\(\)|\[.*\])?", title)
    if not match or listed.rule.id or "…" in title:
        return False
    declaration = rf"\b(?:void|fun|def)\s+`?{re.escape(match[1])}`?\s*\(([^)]*)"
    return len(set(re.findall(declaration, source_text(listed.rule)))) <= 1


def _literal(text: str) -> str:
    """Surefire splits its patterns at commas and number signs, even escaped ones."""
    return re.sub(r"[^A-Za-z0-9_]", lambda match: rf"\x{{{ord(match[0]):x}}}", text)


def _compile(command: Instrumentation, classes: Path) -> bool:
    home = command.variables.get("JAVA_HOME")
    javac = home and shutil.which("javac", path=Path(home, "bin"))
    if not (javac := javac or shutil.which("javac", path=command.variables.get("PATH"))):
        return False
    declarations = command.scratch / "maven-declarations"
    package = declarations / "org/apache/maven/execution"
    package.mkdir(parents=True)
    for name, text in _DECLARATIONS.items():
        (package / f"{name}.java").write_text(f"package org.apache.maven.execution; {text}")
    classes.mkdir()
    words = [
        javac, "-J-XX:TieredStopAtLevel=1", "-source", "8", "-target", "8", "-proc:none",
        "-implicit:none", "-sourcepath", str(declarations), "-d", str(classes),
        str(Path(__file__).with_name("LeaveOut.java")),
    ]  # fmt: skip
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(words, env=command.variables, capture_output=True, timeout=120, check=True)
        return True
    return False


def _other_extensions(command: Instrumentation) -> list[str]:
    """The JVM keeps only the last value of a property, and CI servers set this one too."""
    config = ""
    with suppress(OSError):
        config = Path(".mvn/jvm.config").read_text(errors="replace")
    variables = command.variables
    options = f"{variables.get('JAVA_TOOL_OPTIONS', '')} {config} {variables.get('MAVEN_OPTS', '')}"
    return re.findall(rf'{re.escape(_OPTION)}"?([^\s"]+)', options)[-1:]
