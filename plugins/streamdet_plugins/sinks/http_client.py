"""One POST, and what its answer means for a retry. Imported only when an HTTP sink opens."""

from __future__ import annotations

import re
import time
import urllib.request
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, responses
from typing import Any

import streamdet
from streamdet_plugins.sinks.deadline import Deadline
from streamdet_plugins.sinks.network import tls_context, unreachable

_MAX_ANSWER_BYTES = 4096
_ERROR_CODE = re.compile(rb"[a-z]+(_[a-z]+){1,5}")


class _Handler(urllib.request.AbstractHTTPHandler):
    """Makes its connections, also those to a proxy, under a deadline."""

    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, deadline: Deadline, **tls: Any) -> None:
        super().__init__()
        self._deadline, self._tls = deadline, tls

    def http_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self._open(HTTPConnection, request)

    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self._open(HTTPSConnection, request, **self._tls)

    def _open(self, cls: type[HTTPConnection], request: urllib.request.Request, **tls: Any) -> HTTPResponse:
        def new_connection(host: str, *arguments: Any, **options: Any) -> HTTPConnection:
            connection = cls(host, *arguments, **options)
            connection._create_connection = self._deadline.connect  # type: ignore[attr-defined]
            return connection

        return self.do_open(new_connection, request, **tls)


class HttpClient:
    def __init__(self, url: str, headers: dict[str, str], timeout_s: float, ca_file: str | None) -> None:
        self._url, self._headers, self._deadline = url, headers, Deadline(timeout_s)
        # No handler for redirects, which would take the credentials elsewhere and turn the POST into a GET.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.ProxyHandler())
        self._opener.add_handler(urllib.request.UnknownHandler())
        tls = {"context": tls_context(ca_file)} if url.startswith("https:") else {}
        self._opener.add_handler(_Handler(self._deadline, **tls))

    def post(self, body: str, headers: dict[str, str]) -> None:
        request = urllib.request.Request(self._url, body.encode(), headers | self._headers)
        try:
            with self._deadline, self._opener.open(request) as answer:
                if 200 <= answer.status < 300:
                    return
                text = answer.read(_MAX_ANSWER_BYTES).strip()
        except OSError as error:
            raise unreachable(getattr(error, "reason", None) or error) from None
        except HTTPException as error:
            raise streamdet.DeliveryError(f"its answer was not HTTP ({type(error).__name__})") from None
        # An error page may repeat the request, secrets and all. A bare code, as Slack gives, is safe.
        code = f": {text.decode()}" if _ERROR_CODE.fullmatch(text) else ""
        raise streamdet.DeliveryError(
            f"HTTP {answer.status} {responses.get(answer.status, '')}".strip() + code,
            final=answer.status < 500 and answer.status not in (408, 429),
            retry_after_s=retry_after_s(answer.headers.get("Retry-After", ""), time.time()),
        )


def retry_after_s(value: str, now: float) -> float:
    """From whole seconds or an HTTP date. Zero for anything else."""
    if re.fullmatch(r"[0-9]+", value := value.strip()):
        return float(value)
    try:
        moment = parsedate_to_datetime(value)
        return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now)
    except (ValueError, OverflowError):
        return 0.0
