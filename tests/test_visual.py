import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from tests.explorer import LARGE, explorer
from tests.reports import ONE_RUN, write

_FOLDERS = ("shots", "--baseline", "baseline")


def shot(path, box=None, colour="black", size=(100, 100), page="white"):
    image = Image.new("RGBA", size, page)
    if box:
        ImageDraw.Draw(image).rectangle(box, fill=colour)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def _files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def compare(cli):
    def run(*flags, code=1):
        rows = cli.json("visual", "compare", *_FOLDERS, "--json", *flags, code=code)["rows"]
        return {row["name"]: row for row in rows}

    return run


@pytest.fixture
def mixed():
    for name in ("same.png", "cart/changed.PNG", "resized.png", "deleted.png", "broken.png"):
        shot(f"baseline/{name}")
    shot("shots/same.png")
    shot("shots/cart/changed.PNG", (0, 0, 9, 19))
    shot("shots/resized.png", size=(100, 101))
    shot("shots/new.png")
    write("shots/broken.png", "not an image")


def test_each_image_gets_a_verdict_and_the_baseline_is_untouched(compare, mixed):
    before = _files("baseline")
    rows = compare("--allow", "0.015")
    assert {name: row["status"] for name, row in rows.items()} == {
        "same.png": "passed", "cart/changed.PNG": "changed", "resized.png": "changed",
        "new.png": "new", "deleted.png": "deleted", "broken.png": "unreadable",
    }  # fmt: skip
    assert rows["cart/changed.PNG"]["changed_share"] == 0.02
    assert rows["resized.png"]["note"] == "size 100×100 → 100×101"
    assert "shots/broken.png" in rows["broken.png"]["note"]
    assert _files("baseline") == before


def test_tolerance_and_the_allowed_share(compare):
    shot("baseline/a.png")
    shot("shots/a.png", (0, 0, 9, 9), "#fafafa")
    compare(code=0)
    assert not Path("flaketui.db").exists()
    assert compare("--tolerance", "0")["a.png"]["changed_pixels"] == 100
    compare("--tolerance", "0", "--allow", "0.01", code=0)


def test_a_smoothed_edge_is_no_change_and_a_moved_one_is(compare):
    shot("baseline/a.png", (0, 0, 49, 99))
    for colour, code in (("grey", 0), ("black", 1)):
        image = Image.open("baseline/a.png")
        ImageDraw.Draw(image).line((50, 0, 50, 99), fill=colour)
        Path("shots").mkdir(exist_ok=True)
        image.save("shots/a.png")
        assert compare(code=code)["a.png"]["changed_pixels"] == 100 * code


def test_opacity_counts_and_hidden_colour_does_not(compare):
    shot("baseline/a.png", page=(255, 255, 255, 0))
    shot("shots/a.png", page=(9, 0, 0, 0))
    compare(code=0)
    shot("shots/a.png")
    assert compare()["a.png"]["changed_share"] == 1


def test_approve_promotes_only_what_was_chosen(cli, compare, mixed):
    compare()
    before = _files("baseline")
    cli("visual", "approve", *_FOLDERS, code=2)
    assert "broken.png" in cli("visual", "approve", *_FOLDERS, "--all", code=1).stderr
    assert "no image" in cli("visual", "approve", *_FOLDERS, "new.png", "../x.png", code=1).stderr
    assert _files("baseline") == before
    cli("visual", "approve", *_FOLDERS, "cart/*", "deleted.png")
    left = {"resized.png", "new.png", "broken.png"}
    assert {row["name"] for row in cli.rows("screens")} == left
    assert {name for name, row in compare().items() if row["status"] != "passed"} == left


def test_the_database_is_never_made_inside_the_baseline(cli, mixed, monkeypatch):
    monkeypatch.chdir("baseline")
    before = _files(".")
    cli("visual", "compare", "../shots", "--baseline", ".", code=1)
    assert _files(".") == before


def test_an_empty_folder_is_not_taken_for_deletions(cli):
    shot("baseline/a.png")
    Path("shots").mkdir()
    assert "holds no" in cli("visual", "approve", *_FOLDERS, "--all", code=1).stderr


@pytest.mark.parametrize("name", [".", "blob-report", "allure-results"])
def test_playwrights_failures_keep_their_images_after_the_files_are_gone(cli, name):
    cli.add(shutil.copytree(ONE_RUN / name, "report"))
    shutil.rmtree("report")
    cli.add("flaketui.db", "--db", "merged.db")
    rows = cli.rows("screens", "--db", "merged.db")
    assert [(row["name"], row["changed_share"]) for row in rows] == [("badge.png", 900 / 3200)] * 2
    assert (
        cli("export", "--format", "html", "--db", "merged.db").stdout.count(
            '<img src="data:image/png'
        )
        == 6
    )


async def test_the_explorer_shows_the_share_and_where_it_changed(compare, monkeypatch):
    monkeypatch.setenv("SSH_TTY", "/dev/pts/1")
    shot("baseline/a.png")
    shot("shots/a.png", (0, 0, 19, 19))
    compare()
    async with explorer(size=LARGE) as ui:
        screen = await ui.press("8")
        assert "4%" in ui.cursor
        assert "│ ####" in screen
        assert "expected" in await ui.press("tab", "enter")
        await ui.press("j", "enter")
        assert Path(ui.app.clipboard).read_bytes().startswith(b"\x89PNG")


def test_a_single_file_is_paired_by_the_end_of_its_path(cli):
    for name in ("baseline/a.png", "baseline/cart/a.png"):
        shot(name)
    shot("shots/cart/a.png", (0, 0, 9, 9))
    assert (
        "cart/a.png"
        in cli("visual", "approve", "shots/cart/a.png", "--baseline", "baseline").stdout
    )
    assert Path("baseline/a.png").read_bytes() != Path("shots/cart/a.png").read_bytes()


@pytest.mark.parametrize(
    ("real", "links"),
    [
        (["baseline/v2/a.png", "shots/v2/a.png"], {"baseline/current": "v2"}),
        (["baseline/v2/a.png", "shots/current/a.png"], {"baseline/current": "v2"}),
        (["baseline/a.png", "shots/a.png"], {"baseline/again": "."}),
        (["baseline/v2/a.png", "shots/b.png"], {"shots/other": "../baseline/v2"}),
        (["baseline/v2/a.png", "shots/b.png"], {"shots/v2": "../baseline/v2"}),
        (["common/a.png", "baseline/b.png", "shots/b.png"], {"baseline/common": "../common"}),
        (["baseline/a.png", "shots/b.png"], {"baseline/b.png": "a.png"}),
    ],
)
def test_approving_all_keeps_an_image_that_a_link_leads_to(cli, real, links):
    for path in real:
        shot(path)
    for link, target in links.items():
        Path(link).symlink_to(target)
    cli("visual", "approve", *_FOLDERS, "--all")
    assert all(Path(path).exists() for path in real)


def test_a_link_into_a_baseline_among_the_screenshots_is_followed(cli):
    shot("shots/baseline/cart/a.png")
    shot("shots/b.png")
    Path("shots/cart").symlink_to("baseline/cart")
    cli("visual", "approve", "shots", "--baseline", "shots/baseline", "--all")
    assert set(_files("shots/baseline")) == {
        Path("shots/baseline/cart/a.png"),
        Path("shots/baseline/b.png"),
    }


def test_approving_one_name_of_a_linked_image_does_not_change_the_other(cli):
    shot("baseline/chromium/a.png")
    shot("shots/chromium/a.png")
    shot("shots/edge/a.png", (0, 0, 9, 9))
    Path("baseline/edge").symlink_to("chromium")
    before = _files("baseline")
    assert "one file" in cli("visual", "approve", *_FOLDERS, "--all", code=1).stderr
    assert _files("baseline") == before
