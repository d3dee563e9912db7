import io
import random
import zipfile
from pathlib import Path

import pytest

from flaketui import archives
from flaketui.errors import ReportError
from tests.reports import case, junit

METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]


def packed(names, method=zipfile.ZIP_STORED):
    text = junit("made.xml", *(case(f"test {number}") for number in range(9))).read_text()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), text, method)
    return bytearray(buffer.getvalue())


def corrupt(method):
    data = packed(["a.xml"], method)
    data[45:65] = b"\xff" * 20
    return data


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        *((lambda method=method: corrupt(method), "damaged") for method in METHODS),
        (lambda: packed(["d/" * 1200 + "a.xml"]), "nest over 100 deep"),
        (lambda: packed(["d\\" * 1200 + "a.xml"]), "nest over 100 deep"),
        (lambda: packed(["n" * 300 + ".xml"]), "cannot be unpacked"),
        (lambda: packed(["a", "a/b.xml"]), "cannot be unpacked"),
        (lambda: packed(["a/b.xml", "a"]), "cannot be unpacked"),
        (lambda: packed(["."]), "has no name"),
    ],
)
def test_a_bad_zip_is_refused_by_name_and_the_report_beside_it_is_stored(cli, make, fault):
    Path("bad.zip").write_bytes(make())
    said = cli("import", "bad.zip", junit("good.xml", case("pays")), code=1).stderr
    assert any("bad.zip" in line and fault in line for line in said.splitlines())
    assert list(cli.by_title()) == ["pays"]


@pytest.mark.parametrize("method", METHODS)
def test_a_mutated_zip_unpacks_or_is_refused(method):
    whole, chance, refused = packed(["r/a.xml", "é.xml"], method), random.Random(method), 0
    for number in range(250):
        data = whole.copy()
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        Path("a.zip").write_bytes(data)
        try:
            archives.unpack(Path("a.zip"), Path(str(number)))
        except ReportError:
            refused += 1
    assert 0 < refused < 250
