import csv
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stereodev.data.scenes.sheet import Scene, read_sheet
from stereodev.errors import InputError

HEADER = "name,left,right,disparity,scale,mask\n"
ROW = "desk,a/l.png,a/r.png,a/d.png,2.5,\n"
SECOND_ROW = "shelf,a/r.png,a/l.png,a/d.png,,a/m.png\n"
SHEET = HEADER + ROW + SECOND_ROW


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sheet").resolve()
    (directory / "a").mkdir()
    for name in "lrdm":
        (directory / "a" / f"{name}.png").touch()
    return directory


def parse_sheet_text(directory, text, encoding="utf-8"):
    (directory / "scenes.tsv").write_bytes(text.encode(encoding))
    return read_sheet(directory / "scenes.tsv")


DIALECTS = {
    "commas": SHEET,
    "tabs": SHEET.replace(",", "\t"),
    "semicolons and decimal commas": SHEET.replace(",", ";").replace("2.5", "2,5"),
    "quoted decimal comma": SHEET.replace("2.5", '"2,5"'),
    "Windows": "\ufeff" + SHEET.replace("\n", "\r\n").replace("/", "\\"),
    "old Mac": SHEET.replace("\n", "\r"),
    "capitals and spaces": (HEADER.title() + ROW + SECOND_ROW).replace(",", " , "),
    "empty rows and columns": "\n,,\n," + SHEET.replace("\n", ",,\n,,,\n,"),
    "title": 'My "scenes, left, right\nsep=,\n' + SHEET,
    "comments": "# " + HEADER + HEADER + '#old,"a\n' + ROW + '"# a, b",,\n' + SECOND_ROW,
    "commented header": "#" + SHEET,
    "repeated header": HEADER + ROW + HEADER + SECOND_ROW,
    "short row": SHEET.replace("2.5,", "2.5").rstrip(),
    "missing values from R": SHEET.replace("2.5,", "2.5,NA").replace(",,", ",NA,"),
    "extra column": "remarks," + HEADER + '"two\nlines",' + ROW + "," + SECOND_ROW,
    "home directory": SHEET.replace("a/", "~/a/"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_sheet_supports_dialect(directory, dialect, monkeypatch):
    monkeypatch.setenv("HOME", str(directory))
    left, right, disparity, mask = (directory / "a" / f"{name}.png" for name in "lrdm")
    assert parse_sheet_text(directory, DIALECTS[dialect]) == [
        Scene(name="desk", left=left, right=right, disparity=disparity, scale=2.5),
        Scene(name="shelf", left=right, right=left, disparity=disparity, scale=1, mask=mask),
    ]


@given(
    name=st.lists(st.sampled_from('aü ,;"#')).map(lambda middle: f"a{''.join(middle)}z"),
    scale=st.floats(1e-3, 1e5),
    order=st.permutations(range(5)),
    delimiter=st.sampled_from("\t,;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_read_sheet_round_trips_csv_writer_output(
    directory, name, scale, order, delimiter, quoting
):
    rows = [HEADER.split(","), [name, "a/l.png", "a/r.png", "a/d.png", scale]]
    with (directory / "written.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerows([row[i] for i in order] for row in rows)
    [scene] = read_sheet(directory / "written.csv")
    assert (scene.name, scene.scale, scene.right.name) == (name, scale, "r.png")


@pytest.mark.parametrize("minus", "-−")
def test_read_sheet_parses_optional_columns(directory, minus):
    header = "name;left;right;disparity;Scale;Offset;Encoding;Occlusions;office;encoder\n"
    [scene] = parse_sheet_text(
        directory, f"{header}a;a/l.png;a/r.png;a/d.png;{minus}1;{minus}0,5;SINTEL;a/m.png"
    )
    assert (scene.scale, scene.offset, scene.encoding) == (-1, -0.5, "sintel")
    assert (scene.occlusions, scene.mask) == (directory / "a" / "m.png", None)


INVALID_SHEETS = {
    "row 1: unknown column 'dispartiy'; rename it 'disparity'": SHEET.replace("rity", "rtiy"),
    "row 1: unknown column 'scaling'; rename it 'scale'": SHEET.replace("scale", "scaling"),
    "row 1: unknown column 'maks'": SHEET.replace("mask", "maks"),
    "row 1: the column 'name' is missing": SHEET.replace("name", "id"),
    "row 1: the column 'left' appears twice": SHEET.replace("mask", "Left"),
    "row 3: the name 'Desk' is also in row 2": SHEET.replace("shelf", "Desk"),
    "row 3: the name 'é' is also": SHEET.replace("desk", "é").replace("shelf", "e\u0301"),
    "row 3: scene 'copy' repeats the images of row 2": HEADER + ROW + ROW.replace("desk", "copy"),
    "row 3: scene 'shelf' has no mask file at .*x.png": SHEET.replace("m.png", "x.png"),
    "row 2: the 'left' cell is empty": SHEET.replace("desk,a/l.png", "desk,"),
    "row 2: the scale '1,000' is ambiguous; write 1000 or 1,0000": SHEET.replace("2.5", '"1,000"'),
    "row 2: the scale is 0": SHEET.replace("2.5", "0"),
    "row 2: the scale '1/4' is not a number": SHEET.replace("2.5", "1/4"),
    "row 2: the scale '-1,000' is ambiguous": SHEET.replace("2.5", '"-1,000"'),
    "row 3: the scale '1.024' is ambiguous": SHEET.replace("2.5", '"2,5"').replace(",,", ",1.024,"),
    "row 2: the offset 'inf' is not a number": SHEET.replace("scale", "offset").replace(
        "2.5", "inf"
    ),
    "row 2: the encoding '2.5' is unknown; use plain or": SHEET.replace("scale", "encoding"),
    "row 1: unknown column 'occlusion'": SHEET.replace("mask", "occlusion"),
    "row 2: '5' has no heading": HEADER.replace(",mask", "") + ROW.replace("2.5", "2,5"),
    "row 2: a quotation mark is unclosed": SHEET.replace("2.5", '"2.5'),
    "row 2: the name .* control character": SHEET.replace("desk", '"de\nsk"'),
    "no header found": SHEET.replace(",", " "),
    "no scene is listed": HEADER,
    "the file exceeds the limit of 2 MB": SHEET + " " * 2_000_000,
}


@pytest.mark.parametrize("message", INVALID_SHEETS)
def test_read_sheet_error_names_file_row_and_cause(directory, message):
    with pytest.raises(InputError, match=f"^Scene sheet .*scenes.tsv: {message}"):
        parse_sheet_text(directory, INVALID_SHEETS[message])


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_read_sheet_rejects_non_utf8_encoding(directory, encoding):
    with pytest.raises(InputError, match="not UTF-8"):
        parse_sheet_text(directory, SHEET.replace("desk", "Büro"), encoding)


def test_read_sheet_reports_missing_file(directory):
    with pytest.raises(InputError, match=r"absent.tsv: No such file"):
        read_sheet(directory / "absent.tsv")


def test_read_sheet_parses_example_sheet(tmp_path, monkeypatch):
    text = (Path(__file__).parents[3] / "resources" / "scenes.example.tsv").read_text()
    for name in (cell for cell in text.split() if "/" in cell):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    scenes = parse_sheet_text(Path(), text)
    assert [scene.scale for scene in scenes] == [1, 4, 256, 1]
    assert scenes[0].mask == tmp_path.resolve() / "desk" / "mask0nocc.png"


def test_sheet_module_does_not_import_numpy():
    code = "import sys, stereodev.data.scenes.sheet; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
