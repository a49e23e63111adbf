"""The status page and `run --report`, in a real browser. Screenshots stay in each test's folder."""

import pytest
from browser import CHROMIUM, Browser
from harness import ROOT
from slow_job import ROWS, SlowJob
from web import url_of

MARKUP = "<img src=x onerror=window.ran=1>"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    chromium.events.clear()
    yield chromium
    assert chromium.evaluate("window.ran") is None and chromium.texts("main img") == []
    assert chromium.seen("Runtime.exceptionThrown") == []
    chromium.open("about:blank")


def test_the_page_follows_a_job_with_a_slow_worker(sluice, cluster, browser):
    url = url_of(cluster.start_master("--http", "0", "--lease", "8"))
    browser.open(url)
    assert browser.wait("h2") == ["Sign in"]
    browser.open(cluster.command("ui").stdout.strip())
    browser.wait(".hint", lambda texts: "no jobs yet" in "".join(texts))
    assert "token" not in browser.evaluate("location.href")

    job = SlowJob(sluice, shuffles=True, name=MARKUP)
    slow = cluster.start_worker(f"slow {MARKUP}")
    slow.set_speed(0.015, period_seconds=0.4)
    job_id = cluster.submit(job.path)
    assert browser.wait("#jobs a") == [f"{MARKUP}.yaml"]
    browser.click("#jobs a")
    browser.wait("#timeline .running")
    browser.wait("#optimised .real", lambda rows: rows and "0" not in rows[:2])
    browser.wait("h1 .running")
    browser.screenshot(sluice.folder / "running.png")

    # One worker takes part of the slow one's range, and then what it leaves behind.
    cluster.start_worker("fast")
    cluster.status_when(job_id, lambda status: status["splits"] > 0)
    slow.kill()
    job.check(cluster.outcome(job_id))
    browser.wait("h1 .succeeded")
    assert browser.texts("#timeline .split") and browser.texts("#timeline :is(.wasted, .retry)")
    assert browser.texts("#timeline .worker title") == ["fast", f"slow {MARKUP}"]
    assert browser.texts("#optimised .real")[0] == f"{ROWS:,}"
    assert browser.texts("#as-written .step")[0] == "read"
    browser.screenshot(sluice.folder / "ended.png")

    browser.click("a[href='#workers']")
    assert browser.wait("#workers td")[:2] == ["fast", "active"]
    browser.screenshot(sluice.folder / "workers.png")
    assert cluster.command("run", sluice.write("bad.yaml", {"datasets": {"a": {"from": MARKUP}}})).returncode == 2
    browser.click("a[href='#problems']")
    assert MARKUP in browser.wait("#problems td.long")[0]
    view = sluice.write("rows.yaml", {"description": MARKUP, "read": job.source.name})
    assert cluster.command("views", "add", view).returncode == 0
    browser.click("a[href='#views']")
    assert browser.wait("#views td.long") == [f"{MARKUP}id bigint, key bigint, text text"]
    browser.screenshot(sluice.folder / "views.png")
    sluice.write("numbers.csv", "n\n" + "\n".join(map(str, range(50_000))))
    steps = [{"aggregate": {"values": {"least": "min(md5(cast(n as text)))"}}}]
    often = sluice.write(
        "often.yaml", {"datasets": {"least": {"read": "numbers.csv", "steps": steps, "write": "l.csv"}}}
    )
    assert [cluster.command("run", often).returncode for _ in range(3)] == [0] * 3
    browser.click("a[href='#cache']")
    assert browser.wait("#cache td")[0] == "least"
    browser.screenshot(sluice.folder / "cache.png")
    assert all(requested.startswith(url) for requested in browser.requested_urls())

    cluster.master.kill()
    browser.wait("#connection", lambda texts: "does not answer" in texts[0])


def test_a_report_is_one_file(sluice, browser):
    sales = ROOT / "workflows/sales/sales.yaml"
    done = sluice.command("run", sales, "-p", f"out={sluice.folder}/out", "--report", "new/report.html")
    assert done.returncode == 0, done.stderr
    report = (sluice.folder / "new/report.html").as_uri()
    browser.open(report)
    assert browser.wait("h1") == ["sales.yaml succeeded"]
    assert browser.texts("#counts td") == ["written from revenue", "3", "written from sales", "5"]
    assert browser.texts(".bad") == ["3"]
    assert browser.requested_urls() == {report}
    browser.screenshot(sluice.folder / "report.png")


def test_a_failed_run_has_a_report_in_which_data_stays_text(sluice, browser):
    value = f"</script><!--{MARKUP}"
    sluice.write("in.csv", f"a\n{value}\n")
    dataset = {"read": {"path": "in.csv", "columns": {"a": "int"}}, "write": "out.csv"}
    sluice.fail({"datasets": {MARKUP: dataset}}, "--report", "report.html")
    browser.open((sluice.folder / "report.html").as_uri())
    assert value in browser.wait(".message.failed")[0]


def test_a_report_cannot_replace_a_workflow(sluice):
    assert ".html" in sluice.fail("datasets:", "--report", "job.yaml", status=2)
    assert sluice.read("job.yaml") == "datasets:"
