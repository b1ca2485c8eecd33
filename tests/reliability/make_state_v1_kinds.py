"""Writes state-v1-kinds.tar.xz beside this file: a version 1 directory that has met every kind of record.

    python -m reliability.make_state_v1_kinds PYTHON    # from tests/, where PYTHON has 0e5ea48 installed

Each log stops in the middle of an attack, and its `.rest` file holds what comes next. `shard.zip` has the
blobs that a Spark shard would keep after conn.log.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from random import Random

from formats import traffic
from formats.traffic import LATE, burst
from reliability.make_state_v1 import PLACE, move, without_owner
from streamdet._runtime import synthetic
from streamdet._runtime.synthetic import START

ARCHIVE = Path(__file__).with_name("state-v1-kinds.tar.xz")
A, B, C, D = traffic.DESKTOPS[10:14]
LINES_LEFT = 40

# In the private names of 0e5ea48.
_SAVE_SHARD = """
import zipfile
from streamdet import Roles
from streamdet._engine.seamless import SeamlessEngine
from streamdet._runtime import config, decoder, refits, registry
plugins, chosen = registry.Registry.installed(), config.Config()
engine = SeamlessEngine(chosen.settings(), chosen.detector_choices(plugins), submit=refits.submit)
reader = decoder.Decoder(plugins.formats, stream="conn.log", roles=Roles())
engine.process(reader.feed(open("conn.log", "rb").read()).batches)
with zipfile.ZipFile("shard.zip", "w") as archive:
    for name, blob in engine.checkpoint().put.items():
        archive.writestr(zipfile.ZipInfo(name), blob)
"""


def logs():
    rng, end = Random(0), START + traffic.HOURS * synthetic.HOUR

    def at_the_end(rows):
        return [(row[0] - LATE + end, *row[1:]) for row in rows]

    flows = synthetic.ordinary(hours=0.5, hosts=8, start=end - 1800) + synthetic.sweep(end, hosts=160)
    lookups = traffic.lookups(rng, count=400, sites=40)
    requests = traffic.requests(rng, count=400, sites=40)
    visits = traffic.site_requests(rng, 80)
    knocks = [(end + n, "203.0.113.1", "10.0.0.1", 1 + n) for n in range(120)]
    moments = traffic.moments(rng, 400)
    sessions = [(time, rng.choice(traffic.DESKTOPS), "10.0.0.8", rng.randrange(1, 4)) for time in moments]
    stats = ({"timestamp": traffic.stamp(time), "event_type": "stats", "stats": {}} for time in moments)
    return {
        "conn.log": synthetic.zeek_log(flows),
        "ufw.log": traffic.ufw(traffic.knocks(rng, 400) + knocks),
        "dns.log": traffic.zeek_dns(lookups + at_the_end(traffic.tunnel(rng, A))),
        "http.log": traffic.zeek_http(requests + burst(B, end, 120, "GET", "/admin{}.php", 404)),
        "ssl.log": traffic.zeek_ssl(lookups + at_the_end(traffic.generated_lookups(rng, C))),
        "access.log": traffic.combined(visits + burst("203.0.113.2", end + 600, 120, "POST", "/login", 200)),
        "auth.log": traffic.journal(traffic.messages(rng, 400) + traffic.guesses("203.0.113.3", end + 9, 90)),
        "ssh.log": traffic.zeek_tsv("ssh", ["ts", "id.orig_h", "id.resp_h", "auth_attempts"], sessions),
        "eve.log": traffic.text(map(json.dumps, stats)),
        "table.log": traffic.text(
            [
                "time,size,colour",
                *(f"{time:.0f},{rng.gauss(9, 1):.2f},{rng.choice('rgb')}x" for time in moments),
            ]
        ),
    }


def main(python):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        texts = logs()
        for name, text in texts.items():
            lines = text.splitlines(keepends=True)
            Path(name).write_text("".join(lines[:-LINES_LEFT]))
            Path(f"{name}.rest").write_text("".join(lines[-LINES_LEFT:]))
        watch = ("watch", *texts, "--from-start", "--once", "--state", "state", "--sink", "alerts.jsonl")
        subprocess.run([python, "-m", "streamdet", *watch], check=True)
        subprocess.run([python, "-c", _SAVE_SHARD], check=True)
        move(Path("state"), Path.cwd(), PLACE)
        assert Path(folder).name.encode() not in Path("state/state.db").read_bytes()
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for path in sorted([Path("state/state.db"), *filter(Path.is_file, Path().iterdir())]):
                archive.add(path, filter=without_owner)
    print(f"{ARCHIVE.name}: {ARCHIVE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(sys.argv[1])
