"""The contract of a source."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from typing import Any

from streamdet._api.source import Chunk, Source
from streamdet._daemon import fit_threads
from streamdet.testing._contract import Contract

_POLL_S = 0.05


def check_source(
    cls: type[Source],
    spec: str,
    expected: bytes,
    options: Mapping[str, Any] | None = None,
    *,
    feed: Callable[[Any], object] | None = None,
    timeout_s: float = 10,
) -> None:
    """It accepts `spec`, gives exactly the `expected` bytes as chunks, and `poll` always comes back.

    Without `feed`, the data is there already and the source must end after it. With `feed`, the source
    follows: `feed` is called with it once it is open and idle, and makes the data arrive.
    """
    check = Contract(cls, Source, options)
    check.require(cls.accepts(spec), f"it does not accept {spec!r}. Define `accepts`, or use {cls.name}://.")
    check.require(
        not cls.accepts("no-such-scheme://x"), "it accepts addresses that are meant for other sources."
    )
    threads = set(threading.enumerate())
    with check.attempting(
        "its constructor", "It is called as cls(spec, options, follow=..., from_start=...)."
    ):
        source = cls(spec, check.options, follow=feed is not None, from_start=True)
    check.require(
        set(threading.enumerate()) <= threads, "its constructor starts a thread. Do that in `open`."
    )
    with check.attempting("`open`"):
        source.open()
    try:
        data = b""
        if feed:
            early = _poll(check, source, timeout_s)
            check.require(
                early is not None, "`poll` returned None while it should follow. Return [] when idle."
            )
            data += early or b""
            feed(source)
        deadline = time.monotonic() + timeout_s
        while (
            not (feed and len(data) >= len(expected))
            and (more := _poll(check, source, timeout_s)) is not None
        ):
            data += more
            check.require(
                expected.startswith(data), f"it gave {data[-200:]!r}, which is not what was expected."
            )
            check.require(
                time.monotonic() < deadline,
                f"it gave {len(data)} of {len(expected)} bytes and did not end. End by returning None.",
            )
        check.require(data == expected, f"it ended after {len(data)} of {len(expected)} bytes.")
    finally:
        with check.attempting("`close`"):
            source.close()


def _poll(check: Contract, source: Source, timeout_s: float) -> bytes | None:
    polling = fit_threads.submit(lambda: source.poll(_POLL_S))  # on a thread, as in the daemon
    check.require(wait([polling], timeout_s).done, "`poll` did not come back. Wait at most its `timeout_s`.")
    with check.attempting("`poll` or `progress`"):
        chunks, progress = polling.result(), source.progress()
    check.require(
        progress is None or 0 <= progress <= 1, f"`progress` returned {progress}, not a share or None."
    )
    if chunks is None:
        return None
    check.require(
        isinstance(chunks, list)
        and all(isinstance(one, Chunk) and isinstance(one.data, bytes) for one in chunks),
        "`poll` must return a list of streamdet.Chunk, each with bytes as its `data`.",
    )
    with check.attempting("writing a chunk's `position` as JSON"):
        json.dumps([chunk.position for chunk in chunks], allow_nan=False)
    return b"".join(chunk.data for chunk in chunks)
