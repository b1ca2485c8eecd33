"""`streamdet validate`. It opens no source, sink, socket or state directory, unless told to send a test."""

from __future__ import annotations

import logging
import time
from contextlib import closing
from glob import has_magic
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from streamdet._api.alert import Alert
from streamdet._api.errors import UsageError
from streamdet._daemon.config.secrets import Secrets, with_secrets
from streamdet._daemon.output.destinations import Destination, destinations
from streamdet._daemon.output.outputs import open_sink
from streamdet._daemon.output.sink_queue import describe
from streamdet._daemon.plugins.registry import accepting
from streamdet._daemon.process import Failure
from streamdet._daemon.session import Session
from streamdet._text.amounts import counted
from streamdet._text.escaping import printable

log = logging.getLogger("streamdet")


def validate(session: Session, *, send_test: bool = False) -> None:
    config, registry, file, secrets = session.config, session.registry, session.config_file, Secrets()
    if not file and not config.model_fields_set - set(registry.catalogues) and not send_test:
        raise UsageError("name a config to check, as in `streamdet validate streamdet.toml`.")
    if broken := [one for one in registry.problems if one.startswith(tuple(f"{f}:" for f in config.plugin))]:
        raise UsageError(f"plugin {broken[0]}")
    for spec in config.source:
        _check_source(session, spec)
    for spec in config.train:
        if _is_missing(spec):
            raise UsageError(f"train: {spec} does not exist.")
    # Setting these up reads their lists, and tells of bad lines. Held together, they read each list once.
    behaviours = config.plugins(registry).behaviours
    _ = [one.cls(one.options) for one in behaviours if getattr(one.options, "watchlist", None)]
    session.console.addFilter(secrets)
    sinks = destinations(config, registry, secrets)
    for destination in sinks:
        if destination.sink.local and not (folder := Path(destination.sink.spec).parent).is_dir():
            log.warning("sink %s: the directory %s does not exist yet", destination.label, folder)
    sources = ", ".join(config.source) or "stdin"
    outputs = ", ".join(f"{one.label} ({one.route})" for one in sinks)
    log.info("%s is valid", file or "the command line")
    log.info("sources: %s", printable(sources))
    log.info("detectors: %s", ", ".join(config.detector))
    log.info("sinks: %s", outputs)
    if send_test and (failed := [one.label for one in sinks if not _delivers_test(one, secrets)]):
        raise Failure(f"{counted(len(failed), 'sink')} did not take the test alert: {', '.join(failed)}.")


def _check_source(session: Session, spec: str) -> None:
    cls = accepting(session.registry.sources, spec)
    cls(spec, with_secrets(session.config.sources.get(cls.name), f"sources.{cls.name}"), follow=True)
    try:
        if spec.startswith(("tcp://", "udp://")) and urlsplit(spec).port is None:
            raise ValueError(spec)
    except ValueError:
        raise UsageError(f"source: {spec} needs a host and a port up to 65535.") from None
    if _is_missing(spec):
        log.warning("source %s does not exist yet; `watch` would wait for it", spec)


def _is_missing(spec: str) -> bool:
    return spec != "-" and "://" not in spec and not has_magic(spec) and not Path(spec).exists()


def _delivers_test(destination: Destination, secrets: Secrets) -> bool:
    """One try, whatever the sink's filters."""
    if destination.sink.takes_offences:
        log.info("sink %s: it takes offenders, so no test is sent", destination.label)
        return True
    try:
        open_sink(destination, secrets)
        with closing(destination.sink) as sink:
            sink.send_many([_test_alert()])
    except Exception as error:
        why = str(error) if isinstance(error, UsageError) else describe(error)
        log.warning("sink %s: %s", destination.label, secrets.redact(why))
        return False
    log.info("sink %s: the test alert was sent", destination.label)
    return True


def _test_alert() -> Alert:
    id_ = f"test-{uuid4().hex[:11]}"  # new each time, or a receiver would take it for a repeat
    return Alert(
        id=id_,
        incident=id_,
        time=time.time(),
        entity="192.0.2.1",
        behaviour="test",
        summary="TEST: sent by `streamdet validate --send-test`. Nothing was detected.",
        rank=0.0,
        surprise=0.0,
        evidence=0.0,
        count=1,
        reasons=(),
        detectors={},
        record={"test": True},
        fields={"src": "192.0.2.1"},
    )
