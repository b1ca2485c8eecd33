import pytest

from streamdet._state.database import own
from support.browser import CHROMIUM, chromium
from support.commands import Daemon
from support.page import ENV, TOKEN, Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """One process for all tests. It serves a link, which each test points at its own directory."""
    folder = tmp_path_factory.mktemp("served")
    with own(folder / "empty"):
        (link := folder / "state").symlink_to(folder / "empty")
    names = {"STREAMDET_WEB_NAMES": "proxy.example"}
    process = Daemon("serve", "--state", link, "--listen", "127.0.0.1:0", env=ENV | names)
    try:
        yield Server(process), link
    finally:
        process.kill()


@pytest.fixture
def server(shared_server, state):
    running, link = shared_server
    link.unlink()
    link.symlink_to(state)
    said = len(running.process.err)
    yield running
    assert running.process.err[said:] == []


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with chromium() as running:
        yield running


@pytest.fixture
def open_page(browser):
    """Every page must also load nothing from elsewhere, and neither throw nor break its policy."""
    problems = []

    def open_at(server, path="/", **options):
        page = browser.new_page(base_url=server.origin, **options)
        page.on("request", lambda one: one.url.startswith(server.origin) or problems.append(one.url))
        page.on("console", lambda one: "Failed to load resource" in one.text or problems.append(one.text))
        page.on("pageerror", problems.append)
        page.goto(f"{path}{'&' if '?' in path else '?'}token={TOKEN}")
        return page

    yield open_at
    for context in browser.contexts:
        context.close()
    assert problems == []
