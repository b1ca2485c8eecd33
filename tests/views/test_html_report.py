"""The report, in real Chromium."""

import shlex
from itertools import pairwise

import pytest

from streamdet._api.alert import Reason
from streamdet._commands import synthetic
from streamdet._commands.synthetic import START
from streamdet._state import traffic
from streamdet._state.database import own, visit
from streamdet._state.recording import IncidentWriter
from streamdet._text.amounts import length_of_time, size
from streamdet._views import wording
from streamdet._views.html import glossary
from support.browser import CHROMIUM, chromium
from support.page import EVIL
from support.state import alert, finding, store


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with chromium() as running:
        yield running


@pytest.fixture
def open_report(browser, cli, state, tmp_path):
    """Every page must also load nothing and log no error, such as a breach of its policy."""
    path, requests, errors = tmp_path / "report.html", [], []
    with visit(state, writes=True) as database:
        traffic.add_minutes(database, 1, [(int(START) + 3600 * hour, 50, 2.5) for hour in range(60)])

    def open_page(**options):
        assert cli("report", path, "--state", state).status == 0
        page = browser.new_page(**options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(path.as_uri())
        return page

    open_page.errors = errors
    yield open_page
    for context in browser.contexts:
        context.close()
    assert (set(requests), errors) == ({path.as_uri()}, [])


def shown(page):
    return page.eval_on_selector_all(".card:not([hidden])", "all => all.map(one => one.id.slice(1, 5))")


def test_log_text_stays_text_in_chromium(open_report, cli, state):
    texts = {"entity": EVIL, "summary": EVIL, "behaviour": EVIL, "record": {EVIL: EVIL, "n": [EVIL]}}
    texts["findings"] = [finding(EVIL, summary=EVIL, technique=EVIL, record={"path": EVIL}), finding("b", 1)]
    reasons = (Reason(feature=EVIL, value=EVIL, usual=EVIL),)
    store(state, alert("ee", **texts, reasons=reasons, detectors={EVIL: 0.9}), fields={"dst": EVIL})
    cli("feedback", "ee", "bad", "--note", EVIL + "\u202e", "--state", state)
    cli("mute", "--entity", EVIL, "--note", EVIL, "--state", state)
    page = open_report()
    page.fill("[name=text]", "<script>")
    assert shown(page) == ["ee00"]
    page.click(".card:not([hidden]) summary")
    assert page.inner_text("[open] .summary") == page.inner_text("[open] .records td") == EVIL
    assert page.locator("[open] .findings .told").all_inner_texts() == [EVIL, "it did b"]
    page.click("[open] .findings summary")
    assert page.inner_text(".record[open] dd") == EVIL
    assert page.inner_text("[open] .note").endswith("\\u202e")
    assert page.evaluate("[window.owned, document.scripts.length, document.images.length]") == [None, 1, 0]


def test_a_case_from_several_logs_has_a_table_for_each_and_one_row_for_a_port_in_chromium(open_report, state):
    records = [{"uid": "a", "cipher": "x"}, {"uid": "b", "state": "S0"}, {"uid": "c", "state": "SF", "n": 1}]
    alerts = [alert(f"e{n}", incident="e0".ljust(16, "0"), record=one) for n, one in enumerate(records)]
    with own(store(state, *alerts)) as database, database.transaction():
        writer = IncidentWriter(database, database.advance("run"))
        (activity := writer.activity(alerts[0].id)).add([], [], [("443", 2), ("9001", 1)])
        writer.save_activity(alerts[0].id, activity, START)
    page = open_report()
    page.click(f"#i{alerts[0].id} summary")
    tables = page.locator("[open] .records").all_inner_texts()
    assert [" ".join(one.split()) for one in tables] == ["uid cipher a x", "uid state n b S0 c SF 1"]
    assert page.inner_text("[open] section:has(h3:text('Ports')) table").split() == [
        "443/tcp",
        "5",
        "9001",
        "1",
    ]


def test_the_policy_stops_a_script_that_got_past_escaping_in_chromium(open_report):
    page = open_report()
    with page.expect_console_message():
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), {text: 'owned = 1'}))"
        )
    assert page.evaluate("window.owned") is None
    assert "Content Security Policy" in open_report.errors.pop()


def test_filters_order_and_markers_in_chromium(open_report, cli, state):
    cli("feedback", "aa22", "ok", "--state", state)
    page = open_report()
    assert shown(page) == ["aa11", "bb33", "aa22"]
    page.select_option("[name=order]", "time")
    assert shown(page) == ["bb33", "aa22", "aa11"]
    page.fill("[name=text]", "10.0.0.1")
    assert shown(page) == ["aa11"]
    page.fill("[name=text]", "443/tcp")
    page.check("[value=ok]")
    assert shown(page) == ["aa22"]
    page.select_option("[name=behaviour]", "beacon")
    assert page.is_visible("#no-match")
    page.click(".markers [href^='#ibb33'] text")
    assert page.inner_text("[open] .title b") == "2001:db8::7"


def test_the_address_follows_the_open_incident_and_the_filters_in_chromium(open_report):
    def opened():
        return page.eval_on_selector_all(".card[open]", "all => all.map(one => one.id.slice(1, 5))")

    page = open_report()
    page.click(".markers [href^='#ibb33'] text")
    page.click(".card > summary")
    page.wait_for_url("**/*#iaa11000000000000")
    page.fill("[name=text]", "10.0.0.17")
    page.wait_for_url(lambda url: url.endswith("#?text=10.0.0.17"))
    page.reload()
    assert (shown(page), page.input_value("[name=text]")) == (["aa22"], "10.0.0.17")
    page.go_back()
    page.wait_for_selector(".card[open]")
    assert (len(shown(page)), page.input_value("[name=text]"), opened()) == (3, "", ["aa11"])


def test_a_selection_is_named_and_everything_is_counted(cli, state):
    cli("feedback", "aa11", "bad", "--state", state)
    for flags, named in ((["--limit", 1], "the strongest."), (["--verdict", "bad"], "those marked bad.")):
        page = " ".join(cli("report", "--state", state, *flags).out.split())
        assert "2 incidents to review" in page
        assert f"This page shows 1 of 3 incidents:</b> {named}" in page


def test_a_log_that_was_never_scored_is_no_all_clear(cli, tmp_path):
    (log := tmp_path / "conn.log").write_text(synthetic.zeek_log(synthetic.ordinary(hours=0.2, hosts=2)))
    cli("scan", log, "--state", tmp_path / "state")
    page = cli("report", "--state", tmp_path / "state").out
    assert "Nothing has been scored" in page
    assert "The flow records have not been scored" in page


def test_every_built_in_unit_and_detector_is_known(registry):
    for name, behaviour in registry.behaviours.items():
        if "streamdet_plugins" in behaviour.__module__:
            write = {"bytes": size, "seconds": length_of_time, "count": wording.amount}[behaviour.unit]
            assert wording.measure(name, 7200) == write(7200), name
    built_in = {name for name, one in registry.detectors.items() if "streamdet_plugins" in one.__module__}
    assert built_in <= set(glossary.DETECTORS)


def test_the_command_copied_in_chromium_works(open_report, cli, state):
    page = open_report(permissions=["clipboard-read", "clipboard-write"])
    page.click("summary")
    page.click("[open] button")
    page.get_by_role("button", name="Copied").wait_for()
    _, *arguments = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert cli(*arguments).status == 0
    assert cli("incidents", "--state", state).rows[0]["verdict"] == "bad"


def test_it_fits_a_phone_and_follows_the_colour_scheme_in_chromium(open_report, state):
    record = {f"field{n}": n for n in range(40)}
    findings = [finding("beacon", time=None, summary="x" * 300, record=record)]
    store(state, alert("ee", entity="x" * 300, evidence=99.0, record=record, findings=findings))
    store(state, alert("ff", entity="10.0.0.9", time=START + 4 * 3600))
    store(state, alert("dd", entity="10.0.0.8", time=START + 4 * 3600, evidence=1.0))
    page = open_report(viewport={"width": 360, "height": 740})
    page.click("summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(page.inner_text(".title b")) == 80
    lefts = sorted(one.bounding_box()["x"] for one in page.locator(".markers circle:visible").all())
    assert min(later - one for one, later in pairwise(lefts)) >= 20
    assert page.locator(".markers circle").count() == 6  # a wider screen has room for all
    assert page.locator("[open] button").first.bounding_box()["x"] < 300
    for scheme, is_light in (("light", True), ("dark", False)):
        page.emulate_media(color_scheme=scheme)
        red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert (int(red) > 128) is is_light


def test_the_story_is_there_without_scripts_in_chromium(open_report):
    page = open_report(java_script_enabled=False)
    page.click("summary")
    assert "streamdet feedback aa11" in page.inner_text("[open] .verdicts code")


def test_no_incidents_and_no_times_still_make_a_page(cli, tmp_path):
    with own(tmp_path):
        assert "Nothing has been read" in cli("report", "--state", tmp_path).out
    store(tmp_path, alert("ee", time=None, entity=None, record={}, reasons=()))
    assert "1 incident to review" in cli("report", "--state", tmp_path).out
    assert "something strange" in cli("explain", "ee", "--state", tmp_path).out


def test_only_an_earlier_report_is_overwritten(cli, state, tmp_path):
    log = tmp_path / "conn.log"
    log.write_text("precious")
    assert cli("report", log, "--state", state).status == 2
    assert log.read_text() == "precious"
    assert [cli("report", "-o", tmp_path / "r.html", "--state", state).status for _ in range(2)] == [0, 0]


def test_a_file_that_was_there_becomes_private(cli, state, tmp_path):
    (path := tmp_path / "report.html").touch(0o644)
    cli("report", path, "--state", state)
    assert path.stat().st_mode & 0o777 == 0o600
