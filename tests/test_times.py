import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaketui.cli.export import VIEW_NAMES
from flaketui.times import iso, parse_time
from tests.reports import case, history, junit

NO_DATES = {
    "9999-12-31T23:59:59-10:00": "outside the years",
    "0001-01-01T00:00+10:00": "outside the years",
    "2026-12-18..2026-12-24": "a range",
    "2026-12-18..2026-12-20": "a range",
    "2026-12-18/2026-12-20": "a range",
    "2026-12-18 - 2026-12-20": "a range",
    "20261218-20261220": "a range",
    "18 Dec 2026 10:00 +99:00": "not a date",
    "9" * 70: "not a date",
}


@pytest.mark.parametrize(("text", "fault"), NO_DATES.items())
def test_every_date_option_names_the_fault(cli, text, fault):
    history({"pays": ".~"})
    for command in (
        ["import", junit("a.xml", case("a")), "--at"],
        ["export", "--since"],
        ["prune", "--keep"],
        ["quarantine", "add", "pays", "--expires"],
    ):
        assert fault in cli(*command, text, code=2).stderr


@pytest.mark.parametrize("edge", ["0001-01-01", "1969-12-31", "9999-12-31T23:59:59Z"])
def test_the_calendars_edges_break_no_view(cli, edge):
    history({"pays": ".~"})
    cli.add(junit("a.xml", case("pays", "x")), "--at", edge)
    for view in VIEW_NAMES:
        for since in ("all", edge, "99999w"):
            assert "Error" not in cli("export", view, "--since", since, code=None).stderr


_PARTS = ["2026", "9999", "0001", "12", "31", "99", "Dec", "T", "Z", "UTC", "pm", "h", "1e9", "nan"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*_PARTS, "2026-12-18", "9999-12-31", "23:59", *"-+:./ ²"])))
def test_text_is_a_time_that_can_be_written_or_is_refused_in_our_words(parts):
    try:
        time = parse_time("".join(parts))
    except ValueError as error:
        assert str(error).startswith("'")
    else:
        assert parse_time(iso(time)) == time
