import csv
import shutil
from pathlib import Path

import pandas as pd
import pytest

from redherring.storage.files import read_json
from redherring.storage.run_result import Run
from tests.conftest import ROOT
from tests.support.synthetic_runs import MARKUP_TEXTS, build_adv_wdr_sweep, build_markup_run


@pytest.fixture
def markup_run(tiny_cli):
    """A saved run whose successes and data set name contain markup."""
    tiny_cli("defend", "hydra.run.dir=run")
    run = Run.load(Path("run"))
    run.tables["examples"] = build_markup_run().examples
    run.config["dataset"]["name"] = "=cmd|<b>_%"
    run.save(Path("run"))
    return run


@pytest.fixture
def page():
    """A Chromium page as wide as a laptop's screen, less its scroll bar."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 1265, "height": 720})


def test_page_renders_in_a_browser_with_markup_escaped(cli, markup_run, page):
    assert cli("report", "run")[0] == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("report.html").resolve().as_uri())
    assert page.title() == "RedHerring report"
    assert "adapted to the defence" in page.inner_text(".lead")
    cells = page.locator(".examples td:first-child").all_text_contents()
    assert cells == [f"really {text}" for text in MARKUP_TEXTS]
    assert page.locator("mark").all_inner_texts() == ["really"] * len(MARKUP_TEXTS)
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 4
    assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_page_opens_with_a_chart_and_clips_no_table(cli, page):
    names = {"dataset": "rt", "classifier": "albert"}  # the paper has these cells
    for index, run in enumerate(build_adv_wdr_sweep()):
        run.config |= {group: {"name": name} for group, name in names.items()}
        run.save(Path("sweep", str(index)))
    stored_runs = ROOT / "tests/stored/release-0126a8a/runs"
    for directories in (["sweep"], [stored_runs / "adv-wdr", stored_runs / "wdr-paper"]):
        assert cli("report", *directories)[0] == 0
        page.goto(Path("report.html").resolve().as_uri())
        chart = page.locator("img.chart").bounding_box()
        assert chart["y"] < page.locator("table").first.bounding_box()["y"]
        containers = page.locator("html, .scroll")
        assert not containers.evaluate_all("all => all.some(e => e.scrollWidth > e.clientWidth)")


def test_exported_tables_contain_no_formula_or_command(cli, markup_run):
    cli("report", "run", "--tables", "tables")
    [row] = csv.DictReader(Path("tables/defenses.csv").read_text("utf-8-sig").splitlines())
    assert row["Run"].startswith("'=cmd")
    [row] = csv.DictReader(Path("tables/results.csv").read_text("utf-8-sig").splitlines())
    assert (row["dataset"][:5], row["detector"], row["n"]) == ("'=cmd", "wdr", "12")
    assert float(row["fpr_after_low"]) == pytest.approx(
        markup_run.metrics_with_intervals["fpr_after_low"], abs=1e-4
    )
    assert (
        r"=cmd\textbar{}\textless{}b\textgreater{}\_\%" in Path("tables/defenses.tex").read_text()
    )


def test_study_sheet_is_blind_and_its_answers_are_scored(tiny_cli, cli):
    tiny_cli("attack", "n=60", "hydra.run.dir=run")
    assert cli("study", "export", "run", "--size", 4)[0] == 0
    assert "already holds" in cli("study", "export", "run", "--size", 4)[1]
    sheet, key = pd.read_csv("study/sheet.csv"), read_json(Path("study/key.json"))["items"]
    assert list(sheet) == ["item", "text", "classifier", "detector", "answer"]
    assert len({item["id"] for item in key.values()}) == 12
    flags = [item["flagged"] for item in key.values()]
    # Two simulated readers follow the detector except on RedHerring texts; one is the inverse.
    votes = [i["flagged"] and i["group"] != "red_herring" for i in key.values()]
    assert 0 < sum(votes) < sum(flags)
    sheet.assign(answer=["Yes" if vote else "no " for vote in votes]).to_csv("a.csv", sep=";")
    sheet.assign(answer=list(map(int, votes)))[::-1].to_excel("b.xlsx")
    sheet.assign(answer=["n" if vote else "y" for vote in votes]).to_csv("c.csv")
    _, output = cli("study", "score", "study/key.json", "a.csv", "b.xlsx", "c.csv")
    assert all(part in output for part in ("red_herring: 0%", "attack: 100%", "clean: 100%"))
    expected_agreement = 2 * (sum(votes) / 12) * (1 - sum(votes) / 12)
    assert f"kappa: {(1 - 2 * expected_agreement / (1 - expected_agreement)) / 3:.2f}" in output
    assert "Write yes or no" in cli("study", "score", "study/key.json", "study/sheet.csv")[1]
