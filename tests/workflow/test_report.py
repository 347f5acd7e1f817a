"""Tests of the HTML report in a headless browser, and of `snakemake --report`."""

import html
import io
import json
import os
import re
import shutil
import subprocess
import zipfile
from collections import Counter
from urllib.request import urlopen

import pandas as pd
import pytest

from stereodev.config.config import PARTS
from stereodev.report.page import load_caption
from stereodev.report.style import is_placeholder
from tests.experiments.rearing.fixtures import TINY
from tests.workflow.harness import TABLE_TARGETS, Project, require_dependency

# A page that measures the report inside an iframe, which can be narrower than a browser window.
FRAME = """<body><iframe src="{url}" width="{width}" height="{height}" onload="
  const page = this.contentDocument;
  const findAll = (selector) => [...page.querySelectorAll(selector)];
  findAll('details').forEach((details) => details.open = true);
  const getBottom = (selector) =>
    Math.max(...findAll(selector).map((e) => e.getBoundingClientRect().bottom));
  document.querySelector('pre').textContent = JSON.stringify({{
    text: page.body.innerText,
    verdicts: page.querySelector('#verdicts').innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    answers: page.querySelector('#answers').innerText,
    answers_end: getBottom('.answer, #answers img'),
    first_answer_end: page.querySelector('.answer').getBoundingClientRect().bottom,
    config: page.querySelector('#config').textContent,
    figures: findAll('figure').map((e) => [
      e.querySelector('b').innerText, e.querySelector('img').alt,
      e.querySelector('a').href.slice(0, 33), e.querySelector('img').clientWidth]),
    tables: findAll('table').map((e) => {{
      const box = e.parentElement, corner = e.querySelector('th');
      const getBounds = () => corner.getBoundingClientRect();
      const before = getBounds();
      box.scrollTo(9999, 9999);
      return {{
        headings: [...e.querySelectorAll('thead th')].map((cell) => cell.innerText),
        last_column: [...e.querySelectorAll('tbody tr > :last-child')]
          .map((cell) => cell.innerText),
        header_shift: Math.abs(getBounds().left - before.left)
          + Math.abs(getBounds().top - before.top),
        csv: box.nextElementSibling.querySelector('a').href,
      }};
    }}),
    images: findAll('img').map((image) => image.naturalWidth),
    links: findAll('[src], [href]')
      .map((e) => (e.src || e.getAttribute('href')).slice(0, 5)),
    scripts: findAll('script, marquee').length,
  }})"></iframe><pre></pre>"""
DESKTOP, PHONE = (1280, 720), (375, 667)


def run_chromium(page, *flags):
    require_dependency(shutil.which("chromium"), "chromium")
    command = ["chromium", "--headless", "--disable-background-networking", *flags]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [
        f"--user-data-dir={page.parent / 'browser'}"
    ]
    return subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, timeout=300
    ).stdout


def inspect_report(report, window_size, directory):
    """Render a copy of `report` at `window_size`, and check its layout, links and images.

    The copy is written to `directory`. Return the measurements that the script in `FRAME` collects.
    """
    copy = shutil.copy(report, directory / "report.html")
    frame = directory / "frame.html"
    frame.write_text(FRAME.format(url=copy.as_uri(), width=window_size[0], height=window_size[1]))
    dom = run_chromium(frame, "--allow-file-access-from-files", "--dump-dom")
    page = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom, re.S)[1]))
    assert page["overflow"] == 0
    assert page["scripts"] == 0
    assert all(link.startswith(("data:", "#")) for link in page["links"])
    assert all(page["images"])
    assert not re.search(r"\b(nan|None|<NA>)\b", page["text"])
    return page


@pytest.mark.integration
def test_initial_viewport_shows_verdicts(completed_project, tmp_path):
    page = inspect_report(completed_project.results / "report.html", DESKTOP, tmp_path)
    assert page["answers_end"] <= DESKTOP[1]
    assert all(
        word in page["answers"] for word in ("solid: ", "Chernoff distance, which", "[2] E. Gross")
    )
    assert len(page["images"]) == sum(
        not is_placeholder(png.read_bytes())
        for png in completed_project.results.glob("figures/*.png")
    )
    claims = completed_project.read_table("claims").set_index("claim")
    comparison = claims.loc["C2M beats ND on solid"]
    percent = f"{100 * comparison['difference'] / comparison['baseline_rmse']:+.0f}%".replace(
        "-", "−"
    )
    tile = rf"C2M vs ND, solid\s+{re.escape(percent)} \(\S+ to \S+\) {comparison['verdict']}"
    assert re.search(tile, page["verdicts"])
    for claim in claims[claims["paper"].str.startswith("Gross")].itertuples():
        assert f"{claim.Index} {claim.verdict}" in page["verdicts"]
        assert claim.evidence in page["verdicts"]
    assert "2 + 2 + 3 iterations" in page["text"]
    assert (
        inspect_report(completed_project.results / "report.html", PHONE, tmp_path)[
            "first_answer_end"
        ]
        <= PHONE[1]
    )


@pytest.mark.integration
def test_report_handles_one_seed_and_special_model_names(project, tmp_path):
    names = ["<marquee>a</marquee>", "$x^{$", "=1+1", "../up", "{{ 7 * 7 }}", "{seeds}", "größer"]
    names += ["W" * 60, "n.a.", *(f"model {number}" for number in range(11))]
    project.update_config(
        seeds=1, models=[], schedules={name: [["low"], ["high"]] for name in names}
    )
    project.render_figures = True
    project.run_workflow(cores=2)
    assert set(project.read_table("runs")["model"]) == set(names)
    for size in (DESKTOP, PHONE):
        page = inspect_report(project.results / "report.html", size, tmp_path)
        assert all(f"{name}: low → high" in page["text"] for name in names)
        assert "Of 19: 19 not tested" in page["answers"]


@pytest.mark.integration
def test_full_report_renders_prints_and_reproduces_study(project, tmp_path):
    space = {"filters.temperature": [0.001, 0.002]}
    project.update_config(
        parts=list(PARTS),
        reproduction=True,
        tests={"dim": {"contrast": 0.5}},
        sweep={"seeds": 2, "factors": space},
        search={
            "settings": 8,
            "seeds": 2,
            "rounds": 1,
            "trials": 2,
            "confirmation_seeds": 4,
            "space": space,
        },
        rearing=TINY | {"seeds": 2, "conditions": ["one-closed"]},
        training=project.config["training"] | {"autograd": {"steps": 2}},
    )
    project.render_figures = True
    project.run_workflow(cores=2)
    report = project.results / "report.html"
    assert all(f'<section id="{part}">' in report.read_text() for part in PARTS)

    page = inspect_report(report, PHONE, tmp_path)
    titles, alts, downloads, widths = zip(*page["figures"], strict=True)
    assert [title.split(".")[0] for title in titles] == [
        f"Figure {index + 1}" for index in range(len(titles))
    ]
    assert all(len(alt) > 40 and alt not in page["text"] for alt in alts)
    assert set(downloads) == {"data:application/pdf;base64,JVBER"}
    assert min(widths[1:]) >= 640
    for table in page["tables"]:
        assert table["header_shift"] < 1
        assert not [heading for heading in table["headings"] if "_" in heading]
        with urlopen(table["csv"]) as download:
            rows, columns = pd.read_csv(io.BytesIO(download.read())).shape
        assert rows >= len(table["last_column"]) and columns == len(table["headings"])

    require_dependency(shutil.which("pdftotext"), "poppler's pdftotext")
    run_chromium(tmp_path / "report.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    pdf_text = subprocess.check_output(
        ["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True
    )
    words = Counter(pdf_text.replace("-\n", "-").split())
    expected_words = Counter(
        cell.split()[-1] for table in page["tables"] for cell in table["last_column"] if cell
    )
    assert not expected_words - words

    reproduced = Project(tmp_path / "again")
    reproduced.write_config(page["config"])
    reproduced.run_workflow(*TABLE_TARGETS)
    reproduced.assert_same_tables(project)
    assert (
        project.count_pending_jobs("--configfile", reproduced.directory / "config" / "config.yaml")
        == {}
    )


def test_snakemake_report_has_same_figures_and_captions(project):
    project.run_workflow("--report", "report.zip")
    with zipfile.ZipFile(project.directory / "report.zip") as archive:
        figures = {name.split("/")[-1] for name in archive.namelist() if name.endswith(".png")}
        page = archive.read("report/report.html").decode()
    assert figures >= {path.name for path in project.results.glob("figures/*.png")}
    assert load_caption("rmse").text[:40] in page
