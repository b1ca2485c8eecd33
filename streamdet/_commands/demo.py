"""`streamdet demo`."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from streamdet._api.errors import UsageError
from streamdet._commands import synthetic, synthetic_site
from streamdet._commands.serve import with_page
from streamdet._commands.watch import watch
from streamdet._daemon.process import Failure
from streamdet._daemon.session import Session
from streamdet._text.moments import rfc3339
from streamdet._web import site

log = logging.getLogger("streamdet")

_HOSTS = 30
_HOURS = 6


def demo(session: Session, save: Path | None = None) -> None:
    seed = session.config.seed
    attacks = synthetic.attacks(seed=seed)
    log.info("this traffic is synthetic: %d made-up hosts over %d hours, as a Zeek conn.log", _HOSTS, _HOURS)
    for label, (first, *_) in groupby(attacks, lambda flow: flow.label):
        log.info("planted at %s: %s by %s", rfc3339(first.time), label.replace("_", " "), first.src)
    with TemporaryDirectory(prefix="streamdet-demo-") as folder:
        path = save or Path(folder, "conn.log")
        try:
            with path.open("x") as file:
                file.write(synthetic.zeek_log(synthetic.ordinary(_HOURS, _HOSTS, seed=seed) + attacks))
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}.") from error
        replay = {"from_start": True, "once": True}
        watch(replace(session, config=session.config.model_copy(update=replay)), [str(path)])
    log.info("now try your own log: streamdet scan conn.log")


def live_demo(session: Session, address: tuple[str, int] | None, save: Path | None = None) -> None:
    """The same network up to now, in all of a sensor's logs, and then on in real time."""
    now = time.time()
    records = synthetic_site.records(now, _HOURS, _HOSTS, seed=session.config.seed)
    log.info(
        "this traffic is synthetic: %d made-up hosts over the last %d hours, as Zeek logs", _HOSTS, _HOURS
    )
    log.info(
        "two hosts are infected, five more misbehave, and another begins within a minute. Ctrl-C ends it"
    )
    settings = {
        "from_start": True,
        "once": False,
        "web": address or session.config.web or _free_address(),
        "names": synthetic_site.OWN_NAMES | session.config.names,
    }
    with TemporaryDirectory(prefix="streamdet-demo-") as temporary:
        folder = save or Path(temporary, "logs")
        try:
            folder.mkdir()
            writer = synthetic_site.Writer(folder, records)
            writer.write_until(now)
        except OSError as error:
            raise UsageError(f"cannot write {folder}: {error.strerror}.") from error
        with (
            with_page(replace(session, config=session.config.model_copy(update=settings))) as served,
            _writing_on(writer),
        ):
            watch(served, [str(folder)])


def _free_address() -> tuple[str, int]:
    try:
        site.listen(site.DEFAULT_ADDRESS).close()
    except Failure:
        return site.DEFAULT_ADDRESS[0], 0
    return site.DEFAULT_ADDRESS


@contextmanager
def _writing_on(writer: synthetic_site.Writer) -> Iterator[None]:
    stopping = threading.Event()

    def write() -> None:
        while not stopping.wait(1):
            writer.write_until(time.time())

    (thread := threading.Thread(target=write, name="demo", daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
