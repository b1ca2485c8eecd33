"""Talking to the live page's server, with and without a browser."""

import http.client
import json
from dataclasses import dataclass

TOKEN = "a-token-of-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ENV = {"STREAMDET_TOKEN": TOKEN}
EVIL = """"'></title></textarea></script><script>window.owned=1</script><img src=x onerror=owned=1>{{7*7}}"""


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Server:
    """That of a streamdet which has been started on port 0."""

    def __init__(self, process):
        self.process = process
        self.link, port = process.says(r"(http://127\.0\.0\.1:(\d+)/\S*)").groups()
        self.port, self.origin = int(port), f"http://127.0.0.1:{port}"

    def ask(self, path, body=None, headers=BEARER):
        """With a body it is a POST, of JSON unless the body is bytes."""
        if body is not None and not isinstance(body, bytes):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()


def listed(page):
    """The start of the id of each incident in the list."""
    return page.eval_on_selector_all(".row", "rows => rows.map(row => row.dataset.id.slice(0, 4))")


def wait_for_rows(page, *wanted):
    page.locator("#rows").wait_for(state="attached")
    selector = "".join(f":has(> :nth-child({n})[data-id^='{id_}'])" for n, id_ in enumerate(wanted, 1))
    page.locator(f"#rows{selector}:not(:has(> :nth-child({len(wanted) + 1})))").wait_for(state="attached")
