"""`streamdet serve`, and the page of `watch --web`."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from streamdet._daemon.console import Console
from streamdet._daemon.process import Failure, Stopped
from streamdet._state.database import visit
from streamdet._web import beside, site

if TYPE_CHECKING:
    from streamdet._daemon.session import Session

log = logging.getLogger("streamdet")


def serve(directory: Path, address: tuple[str, int] | None) -> None:
    Console.attach()
    with visit(directory):  # says what is wrong with it, or upgrades it
        address = address or site.DEFAULT_ADDRESS
    with site.listen(address) as listener:
        from streamdet._web import server

        # waitress would take the `Stopped` of a signal for a client's error, so it gets another thread.
        arguments = listener, site.announce(listener, address[0], directory)
        thread = threading.Thread(target=server.serve, args=arguments, daemon=True)
        with suppress(Stopped):
            thread.start()
            thread.join()
            raise Failure("the server has stopped.")


@contextmanager
def with_page(session: Session) -> Iterator[Session]:
    """Serves the page if the config asks for it. The page needs a state directory, so it may add one."""
    config = session.config
    if config.web is None:
        yield session
        return
    with ExitStack() as stack:
        listener = stack.enter_context(site.listen(config.web))
        if (directory := config.state) is None:
            folder = TemporaryDirectory(prefix="streamdet-", ignore_cleanup_errors=True)
            directory = Path(stack.enter_context(folder))
            log.info("without --state, the page's verdicts, notes and mutes end with this run")
        announced = site.announce(listener, config.web[0], directory, is_temporary=config.state is None)
        stack.enter_context(beside.serving(listener, announced))
        yield replace(session, config=config.model_copy(update={"state": directory}))
