"""PHPUnit. Its extensions cannot change a result, so quarantined tests are left out."""

import json
import os
from pathlib import Path

from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.patterns import escaped, without_options
from flaketui.runners.phpunit.exclusions import exclusions_for
from flaketui.runners.reported import ReportedRunner


class PHPUnit(ReportedRunner):
    name = "PHPUnit"
    programs = ("phpunit",)
    usual_command = ("vendor/bin/phpunit",)

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        prepended = Path(__file__).with_name("prepend.php").as_posix()
        if "'" in prepended:  # An ini file has no way to escape it.
            return
        folder = command.scratch / "php"
        folder.mkdir()
        (folder / "flaketui.ini").write_text(f"auto_prepend_file='{prepended}'\n", "utf-8")
        exclusions = exclusions_for(command.rules_for("phpunit"))
        (folder / "exclusions.json").write_text(json.dumps(exclusions))
        # An empty entry stands for PHP's usual folder, but an empty variable for none at all.
        scanned = command.variables.get("PHP_INI_SCAN_DIR")
        before = "" if scanned == "" else f"{scanned or ''}{os.pathsep}"
        command.variables["PHP_INI_SCAN_DIR"] = f"{before}{folder}"

    def selecting(self) -> list[str]:
        source = self.source_of(self.target.test)
        pattern = f"/::{escaped(self.own_name)}$/"
        words = without_options(self.command, "--filter|--log-junit")
        return [*words, "--filter", pattern, *([f"./{source}"] if source else [])]

    def request_report(self, command: Instrumentation) -> None:
        command.words += ["--log-junit", str(command.results / "report.xml")]


RUNNER = PHPUnit
