"""A real nginx on loopback, whose log `watch` follows."""

import shutil
import socket
import subprocess
from http.client import HTTPConnection
from random import Random

import pytest

from support import logs
from support.waiting import LIMIT_S, wait_for

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
PROBER = "127.0.0.200"
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    log_format own '$msec|$status|$remote_addr|$request|$body_bytes_sent';
    access_log access.log combined;
    access_log own.log own;
    server {
        listen 127.0.0.1:PORT;
        location /page/ { return 200 "a page"; }
        location / { return 404; }
    }
}
"""

pytestmark = pytest.mark.skipif(NGINX is None, reason="nginx is not installed")


@pytest.fixture
def nginx(tmp_path):
    """Gives a function that asks for a path from one of the loopback addresses."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (tmp_path / "nginx.conf").write_text(CONFIG.replace("PORT", str(port)))
    # The engine trusts a baseline only once it spans some time, so the server has a past.
    (tmp_path / "access.log").write_text(logs.combined(logs.site_requests(Random(0), 100)))
    server = subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])

    def get(client, path):
        connection = HTTPConnection("127.0.0.1", port, timeout=LIMIT_S, source_address=(client, 0))
        connection.request("GET", path, headers={"User-Agent": 'a "quoted" agent'})
        connection.getresponse().read()
        connection.close()

    try:
        # It writes this file once it is listening.
        wait_for((tmp_path / "nginx.pid").exists, lambda: "nginx did not start")
        yield get
    finally:
        server.terminate()
        server.wait(LIMIT_S)


def test_watch_alerts_on_a_client_that_probes_nginx(nginx, daemon, cli, tmp_path):
    rng = Random(0)
    watch = daemon("watch", tmp_path / "access.log", "--from-start")
    for _ in range(200):
        nginx(f"127.0.0.{rng.randrange(2, 80)}", f"/page/{rng.randrange(30)}")
    for number in range(100):
        nginx(PROBER, f"/backup-{number}.zip")
    alert = watch.alerts_on(PROBER)
    assert "probed" in alert["summary"]
    assert alert["record"]["user_agent"] == 'a "quoted" agent'

    layout = "formats.access.log_format=$msec|$status|$remote_addr|$request|$body_bytes_sent"
    own = cli("score", tmp_path / "own.log", "--set", layout).rows
    assert [row["entity"] for row in own[200:210]] == [PROBER] * 10
