"""The report says what the runs hold, and markup in them stays text."""

import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from runs import benchmark, check, save

MARKUP = "<script>document.title='run'</script><img src=x> *b* | [l](http://x) [red] \x1b[2J @all"
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture
def runs(tmp_path):
    target = {
        "quantity": "mlp error rate",
        "measured": 0.02,
        "target": 0.025,
        "pictures": ["p.png", "../secret.png"],
    }
    old = [check("a"), check("t", **target), check(MARKUP, "failed", message=MARKUP)]
    path = save(tmp_path / "runs" / "old.json", checks=old, label=MARKUP)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"pictures": "."}))
    Figure((1, 1)).savefig(path.with_name("p.png"))
    path.with_name("secret.png").write_text("no picture")
    save(
        tmp_path / "runs" / "new.json", checks=[check("a", "known", "sparse")], tensorflow="2.22.1"
    )
    for day in range(12):
        timings = [benchmark(MARKUP, 1 + (day > 5)), benchmark(MARKUP, 0.1, device="GPU:0")]
        save(tmp_path / "runs" / f"{day}.json", benchmarks=timings, day=day)
    return tmp_path / "runs"


def test_the_terminal_gets_the_table_of_versions(main, runs):
    status, output = main("report", runs)
    assert status == 0
    assert re.search(r"Wrong step +ordinary input +- +1", output)
    assert re.search(r"mlp error rate +under 2.50% +2.00%", output)
    assert "(20x)" in output
    assert "[red]" in output
    assert "\x1b" not in output


def test_markdown_and_junit_keep_markup_as_text(main, runs, tmp_path):
    main("report", runs, "--markdown", tmp_path / "r.md", "--junit", tmp_path / "r.xml")
    html = MarkdownIt().enable("table").render((tmp_path / "r.md").read_text())
    assert set(re.findall(r"<(\w+)", html)) <= {
        "h2",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "*b* | [l]" in html
    assert "@all" not in html
    suites = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert [suites.get(count) for count in ("tests", "failures", "skipped")] == ["4", "1", "1"]
    assert suites.find(".//failure").get("message") == MARKUP.replace("\x1b", "\ufffd")


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_page_in_a_browser(main, runs, tmp_path):
    main("report", runs, "--html", tmp_path / "r.html")
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    flags = [
        "--headless",
        "--no-first-run",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
    ]
    flags += [f"--disable-{name}" for name in quiet] + ["--no-sandbox"] * (os.geteuid() == 0)
    page = subprocess.run(
        [BROWSER, *flags, (tmp_path / "r.html").as_uri()], capture_output=True, text=True
    ).stdout
    assert "<title>tfconform: FAIL: 2 passed, 1 failed" in page
    assert [page.count(f"<{tag}") for tag in ("script>", "img alt", "polyline", "line ")] == [
        0,
        1,
        2,
        1,
    ]
    assert "&lt;img src=x&gt;" in page
    assert "stepped on 2026-01-07" in page
