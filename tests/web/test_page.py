"""The live page, in real Chromium."""

from streamdet._api.alert import Reason
from support.page import EVIL, TOKEN, listed, wait_for_rows
from support.state import alert, finding, store


def decided(cli, state):
    rows = cli("incidents", "--state", state).rows
    return {one["id"][:4]: (one["verdict"], one["note"], one["muted"]) for one in rows}


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_triage_by_keyboard_and_undoing_it_all_in_chromium(open_page, server, cli, state):
    before, page = decided(cli, state), open_page(server)
    press(page, "j b n")
    page.keyboard.type("backup job")
    page.locator("#note[open]").wait_for()
    press(page, "Enter")
    page.locator(".row .note").wait_for()
    press(page, "o m")
    wait_for_rows(page)
    assert page.inner_text("h1") == "Nothing left to review"
    assert decided(cli, state) == {
        "aa11": ("bad", None, False),
        "bb33": ("ok", "backup job", False),
        "aa22": (None, None, True),
    }
    with page.expect_navigation():
        press(page, "3")
    assert "password_guessing alerts about 10.0.0.17" in page.inner_text("#in-force")
    press(page, "u u u u")
    page.get_by_text("Undone: Marked 10.0.0.1 bad").wait_for()
    assert (decided(cli, state), page.inner_text("h1")) == (before, "No mutes in force")


def test_bulk_verdicts_and_taking_one_back_by_mouse_in_chromium(open_page, server):
    page = open_page(server)
    page.click(".row:nth-child(1) input")
    page.click(".row:nth-child(3) input", modifiers=["Shift"])
    page.click("#bulk [data-act=ok]")
    wait_for_rows(page)
    page.click("#tab-ok")
    page.click(".row:nth-child(2) [data-act=ok]")
    wait_for_rows(page, "aa11", "aa22")
    page.click("#undo")
    wait_for_rows(page, "aa11", "bb33", "aa22")


def test_each_filter_has_an_address_and_back_returns_to_it_in_chromium(open_page, server):
    page = open_page(server)
    press(page, "/")
    page.keyboard.type("10.0.0.0/24")
    wait_for_rows(page, "aa11", "aa22")
    page.select_option("[name=sort]", "time")
    wait_for_rows(page, "aa22", "aa11")
    assert page.url == f"{server.origin}/?q=10.0.0.0%2F24&sort=time"
    with page.expect_navigation():
        page.click(".row time")
    assert page.inner_text("h1") == "10.0.0.17"
    page.go_back()
    assert (listed(page), page.input_value("[name=sort]")) == (["aa22", "aa11"], "time")
    page.go_back()
    wait_for_rows(page, "aa11", "aa22")
    assert (page.input_value("[name=q]"), page.input_value("[name=sort]")) == ("10.0.0.0/24", "")
    page.go_back()
    wait_for_rows(page, "aa11", "bb33", "aa22")
    assert page.input_value("[name=q]") == ""


def test_live_updates_keep_focus_selection_and_typed_text_in_chromium(open_page, server, cli, state):
    page = open_page(server)
    press(page, "j j x j")
    page.wait_for_selector("[data-id^=aa22] :focus")
    page.evaluate("getSelection().selectAllChildren(document.querySelector('.row .summary'))")
    cli("feedback", "bb33", "bad", "--state", state)
    store(
        state,
        alert("cc44", entity="10.0.0.4", evidence=90.0),
        alert("f022", incident="aa22".ljust(16, "0"), entity="10.0.0.17", evidence=60.0),
    )
    page.wait_for_selector("[data-id^=cc44]")
    assert [one for one in listed(page) if one != "bb33"] == ["cc44", "aa22", "aa11"]
    assert page.is_visible("[data-id^=aa22] :focus")
    assert page.is_checked(".gone[data-id^=bb33] input")
    assert page.evaluate("getSelection().toString()") == "something strange happened"

    page.goto("/mutes")
    page.fill("[name=note]", "half a thou")
    cli("mute", "10.9.9.9", "--state", state)
    page.wait_for_selector("#in-force")
    assert page.input_value("[name=note]:focus") == "half a thou"


def test_log_text_stays_text_and_every_view_fits_a_phone_in_chromium(open_page, server, cli, state):
    text = EVIL + "\u202e" + "x" * 3000
    texts = {"entity": text, "summary": text, "behaviour": EVIL, "record": {text: text}, "check": text}
    texts["findings"] = [
        finding(EVIL, summary=f"see a.example/{EVIL}", technique=EVIL, record={"path": EVIL})
    ]
    reasons = (Reason(feature=text, value=text, usual=text),)
    store(state, alert("ee", **texts, reasons=reasons, detectors={text: 0.9}), fields={"dst": text})
    cli("feedback", "ee", "bad", "--note", EVIL, "--state", state)
    cli("mute", "--entity", text, "--note", EVIL, "--state", state)
    page = open_page(server, viewport={"width": 360, "height": 740})
    for path in (
        "/?show=all",
        f"/hosts?q={EVIL}",
        "/hosts",
        "/hosts/192.0.2.9",
        "/mutes",
        "/health",
        "/incidents/ee",
    ):
        assert page.goto(path).ok
        found = page.evaluate("[window.owned, document.scripts.length, document.images.length]")
        assert (path, found) == (path, [None, 1, 0])
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert "\u202e" not in page.inner_text("body")
    assert page.inner_text(".findings .told") == f"see a.example/{EVIL}"
    assert page.get_attribute(".findings .told a", "href") == "/hosts/a.example"
    assert len(page.inner_text("h1")) < 100
    press(page, "n")
    assert page.input_value("#note[open] textarea") == EVIL


def test_the_form_signs_in_and_a_lost_session_is_said_in_chromium(open_page, server):
    page = open_page(server, "/incidents/aa11")
    page.context.clear_cookies()
    press(page, "b")
    page.locator("#toast.error").wait_for()
    page.get_by_text("new token").wait_for()
    page.reload()
    page.fill("[name=token]", TOKEN)
    with page.expect_navigation():
        press(page, "Enter")
    assert (page.inner_text("h1"), page.locator("[aria-pressed=true]").count()) == ("10.0.0.1", 0)
