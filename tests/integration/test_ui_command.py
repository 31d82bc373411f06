"""`redherring ui`, and MLflow's pages in a browser."""

import re
import shutil
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from redherring.report.comparison import summarize_runs
from redherring.storage.run_directories import find_runs
from redherring.storage.run_result import Run
from redherring.tracking.run_logging import log_run
from tests.conftest import start_process
from tests.support.synthetic_runs import MARKUP_TEXTS, build_markup_run
from tests.support.tracking import save_run


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        context = browser.new_context(viewport={"width": 1440, "height": 900})
        context.set_default_timeout(120_000)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        yield context.new_page()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_link_and_one_click_show_the_comparison(page, tiny_cli):
    sweep = ["-m", "defense=adv_wdr", "defense.n_train=4,12", "seed=0,1", "attack.budget=8"]
    assert tiny_cli("defend", *sweep, "bertscore=null", "tracking.enabled=true")[0] == 0
    run = Run.load(save_run("markup"))
    run.tables["examples"] = build_markup_run().examples
    run.save(Path("markup"))
    log_run(Path("markup"))
    with start_process("ui", f"--port={find_free_port()}") as process:
        try:
            link = next(line.strip() for line in process.stdout if line.startswith("http"))
            assert_sweep_is_summarized(page, link)
            assert_examples_are_readable(page, link, run.name)
        finally:
            process.terminate()
    assert (process.returncode, urlsplit(link).hostname) == (0, "127.0.0.1")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(link).port))


def assert_sweep_is_summarized(page, link):
    page.goto(link)
    page.get_by_role("columnheader", name="fpr_adaptive").first.wait_for()
    page.get_by_role("link", name="n_train=12 seed=1 demo").wait_for()
    page.get_by_role("link", name="defend sweep n_train=4,12 seed=0,1").click()
    verdict = summarize_runs([Run.load(path) for path in find_runs([Path("multirun")])]).lead
    page.get_by_text(verdict).first.wait_for()
    page.get_by_text("Show more").first.click()
    chart = page.locator("img[src*='overview-small.png']")
    assert chart.evaluate("image => image.decode().then(() => image.naturalWidth)") == 700
    tables = " ".join(page.locator("table").all_inner_texts())
    assert all(re.search(rf"n_train={count}\b", tables) for count in (4, 12))


def assert_examples_are_readable(page, link, run_name):
    page.goto(link)
    page.get_by_role("link", name=run_name, exact=True).click()
    with page.expect_popup() as popup:
        page.get_by_text("Read the examples").click()
    examples = popup.value.frame_locator("iframe#html")
    examples.get_by_text("Meaning guard").first.wait_for()
    assert examples.locator(".text").all_text_contents() == [f"really {t}" for t in MARKUP_TEXTS]
    assert examples.locator("mark").all_inner_texts()[1:] == ["really"] * len(MARKUP_TEXTS)


def test_errors_name_the_missing_store_and_the_busy_port(cli):
    status, output = cli("ui")
    assert (status, "There is no" in output, Path("mlflow.db").exists()) == (1, True, False)
    Path("mlflow.db").touch()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        status, output = cli("ui", f"--port={listener.getsockname()[1]}")
    assert (status, "is in use" in output) == (1, True)
