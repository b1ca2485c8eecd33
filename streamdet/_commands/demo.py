"""`streamdet demo`."""

from __future__ import annotations

import logging
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from streamdet._api.errors import UsageError
from streamdet._commands import synthetic
from streamdet._commands.watch import watch
from streamdet._daemon.session import Session
from streamdet._text.moments import rfc3339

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
