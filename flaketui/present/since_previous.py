"""The start screen's line on what changed since the previous run."""

from rich.text import Text

from flaketui.history.selection import Selection
from flaketui.model import Run
from flaketui.present import wording
from flaketui.text import count
from flaketui.views.since_previous import since_previous


def _name_of(previous: Run, newest: Run) -> str:
    if previous.started_at is None:
        return f"run {previous.label}"
    same_day = wording.date(previous.started_at) == wording.date(newest.started_at)
    return wording.moment(previous.started_at) if same_day else wording.date(previous.started_at)


def change_line(selection: Selection) -> Text:
    history = selection.history
    if not (found := since_previous(selection)):
        return Text("There is no earlier run to compare the newest with.", "quiet")
    newest, previous = found.newest, found.previous
    parts = []
    if is_outage := newest.key in history.outages:
        parts.append(Text("an outage", "outage"))
    elif newest.error:
        parts.append(Text("an error outside any test", "failed"))
    if found.began_failing:
        began = f"{count(found.began_failing, 'test')} began to fail"
        together = f" ({found.in_incidents:,} in incidents)" if found.in_incidents else ""
        parts.append(Text.assemble((began, "failed"), "" if is_outage else together))
    if mended := found.pass_again:
        alone = f"{count(mended, 'test')} stopped failing"
        parts.append(Text(f"{mended:,} stopped" if found.began_failing else alone, "good"))
    on_branch = newest.branch and newest.branch != history.trunk_name
    lead = f"On {newest.branch} since" if on_branch else "Since"
    lead += f" {_name_of(previous, newest)}: "
    nothing = Text("no test began or stopped failing")
    return Text.assemble((lead, "quiet"), Text(", ").join(parts or [nothing]))
