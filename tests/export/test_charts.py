import re
from pathlib import Path

import pytest

from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.present.chart import bars_that_fit, duration_chart, rate_bars, rate_chart
from flaketui.present.styles import ASCII, PALETTES
from flaketui.store.database import Store
from flaketui.times import DAY
from flaketui.views.slow import duration_chart_data, slowest
from flaketui.views.trend import rate_chart_data
from flaketui.workspace.project import Project
from tests.explorer import LARGE, explorer
from tests.reports import SAMPLE, START, case, history, junit


@pytest.fixture
def sample():
    with Store.open(SAMPLE) as store:
        yield Selection.read(History(store, Project.around(Path.cwd(), SAMPLE)), "30d", "")


def row_of(chart, label):
    """What is drawn at this height of the y axis."""
    return re.search(rf"(?m)^ *{label}┤(.*)", chart)[1]


def test_each_environment_has_a_line_with_its_own_symbol(cli):
    history({"a": "xxxxxx"}, browser="webkit", step=DAY)
    history({"a": "......"}, browser="firefox", step=DAY)
    chart = cli("export", "trend").stdout
    assert "o webkit  * firefox" in chart
    assert row_of(chart, "100%").replace("·", "").strip() == "oooooo"
    assert row_of(chart, "0%").replace("·", "").strip() == "******"


def test_a_change_is_named_above_a_line_between_the_points_around_it(cli):
    history({"a": "." * 10 + "x" * 9}, step=DAY)
    chart = cli("export", "trend").stdout
    top, bottom = row_of(chart, "100%"), row_of(chart, "0%")
    assert "broke" in chart
    assert bottom.rindex("o") < top.index("│") < top.index("o")


def test_crowded_changes_get_a_pointer_each(cli):
    history({f"t{at}": ("." * at).ljust(28, "x") for at in range(10, 20)}, step=DAY)
    chart = cli("export", "trend").stdout
    assert chart.count("▼") == 11
    assert "▼ change" in chart


def test_a_line_does_not_cross_days_without_results(cli):
    for day in (0, 1, 2, 7, 8, 9):
        cli.add(junit(f"{day}.xml", case("a"), at=START + day * DAY))
    assert re.fullmatch(r"o·+o·+o +o·+o·+o", row_of(cli("export", "trend").stdout, "0%"))


def test_the_duration_chart_marks_a_slowdown_and_has_a_time_axis(cli):
    chart = cli("export", "slow", "--test", "downloads the invoice", "--db", SAMPLE).stdout
    assert "slower" in chart
    assert re.search(r"\d+s┤", chart)
    assert re.search(r"1 Dec .* 30 Dec", chart)


def test_the_charts_show_the_same_figures_as_the_tables(sample):
    one = sample.named("user login")
    [slow] = slowest(one)
    durations = duration_chart_data(one, max_points=2, max_lines=1).overall
    assert min(durations) < slow.mean_ms < max(durations)
    pooled = rate_chart_data(one, max_points=100, max_lines=1)
    assert [each.name for each in pooled.series] == ["all 7 environments"]
    assert pooled.series[0].values == pooled.overall
    assert pooled.overall[-1] == pytest.approx(9 / 13)


def test_environments_beyond_the_room_are_pooled_and_the_worst_is_kept(sample):
    legend = rate_chart(sample.named("pays by card"), 76, 9).lines[-1].plain
    assert legend == "o webkit macos  * 6 others"


def test_an_environments_name_stays_text(cli):
    for run in range(2):
        report = junit(f"{run}.xml", case("a"), at=START + run * DAY)
        cli.add(report, "--env", "shell=[/red] 日本語")
    assert "o shell=[/red] 日本語" in cli("export", "trend").stdout


@pytest.mark.parametrize("size", [(10, 1), (24, 6), (51, 11), (76, 9), (200, 60)])
def test_a_chart_fits_its_room_in_every_theme_and_in_ascii(sample, size):
    width, height = size
    for lines in (
        rate_chart(sample, *size).lines,
        duration_chart(sample.named("downloads the invoice"), *size).lines,
        rate_bars(["1 Dec", "2 Dec", "3 Dec"], [0, None, 0.5], *size),
    ):
        assert len(lines) <= height
        for line in lines:
            assert line.cell_len <= width or len(lines) == 1
            assert line.plain.translate(ASCII).isascii()
            assert all(span.style in each for span in line.spans for each in PALETTES.values())


def test_a_gap_between_bars_always_means_no_result():
    rates = [0.5] * bars_that_fit(80)
    chart = "\n".join(line.plain for line in rate_bars(["1 Dec"] * len(rates), rates, 80, 9))
    assert row_of(chart, "0%") == "█" * len(rates)


async def test_slow_and_a_slowdown_show_durations_in_the_explorer():
    async with explorer(SAMPLE, LARGE) as ui:
        assert "Duration · mean duration" in await ui.press("6")
        assert "Trend · failed or flaked" in await ui.press("7")
        assert "Trend · mean duration" in await ui.press("j", "j")
