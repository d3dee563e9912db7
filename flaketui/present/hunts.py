"""A stored hunt's answer, in the lines that panes and exports show."""

from rich.text import Text

from flaketui.history.hunt_results import HuntResult
from flaketui.history.selection import TestRow

_OTHER_ERROR = "Its latest failure is not known to have the error that the hunt reproduced."


def answer_lines(row: TestRow) -> list[Text]:
    if not (hunt := row.hunt):
        return []
    lines = [Text(hunt.summary, "flaky"), Text(hunt.evidence, "quiet")]
    if not row.hunt_fits:
        lines.append(Text(_OTHER_ERROR))
    return lines


def patch_lines(hunt: HuntResult) -> list[Text]:
    if not hunt.patch or hunt.verified:
        return []
    styles = {"+": "good", "-": "failed", "@": "quiet"}
    diff = (Text(line.expandtabs(4), styles.get(line[:1], "")) for line in hunt.patch.splitlines())
    return [Text("The patch that it tested:", "heading"), *diff]
