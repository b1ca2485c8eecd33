"""Reaching what is on a watchlist, and being reached from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, field_validator, model_validator

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.login.attempts import outcomes_of, server
from streamdet_plugins.behaviours.login.guesses import SUCCESS
from streamdet_plugins.behaviours.watchlist.files import Watchlist
from streamdet_plugins.kinds.peers import Peers

_FLOWS, _NAMED = ("flow", "firewall"), ("dns", "tls", "http")
_LOGINS = ("login", "ssh", "vnc", "ftp", "ntlm", "kerberos")
_MINOR = 1e-4


class _Listed(streamdet.Sign):
    reported_as, theme, learns = "watchlist", "watchlist", False

    class Options(streamdet.Options):
        enabled: bool = Field(False, description="It is, once it has a watchlist")
        watchlist: tuple[str, ...] = Field((), description="By default, those of --watchlist")

        @model_validator(mode="before")
        @classmethod
        def _on_with_a_list(cls, given: Any) -> Any:
            return {"enabled": bool(given.get("watchlist"))} | given

        @field_validator("watchlist", mode="before")
        @classmethod
        def _listed(cls, files: object) -> object:
            return [files] if isinstance(files, str) else files

    def __init__(self, options: Any = None) -> None:
        super().__init__(options)
        self._lists = [Watchlist.at(Path(file)) for file in dict.fromkeys(self.options.watchlist)]

    def lists_of(self, texts: pl.Series, among: np.ndarray | None = None) -> pl.Series:
        """For each address or name, the first list that has it. Null if none has."""
        wanted, found = (texts if among is None else texts.filter(among)).unique(), dict[str, str]()
        for one in reversed(self._lists):
            found |= dict.fromkeys(one.entries().among(wanted), one.path.name)
        if not found:
            return texts.clear(len(texts))
        lists = texts.replace_strict(found, default=None, return_dtype=pl.String)
        return lists if among is None else lists.zip_with(pl.Series(among), texts.clear(len(texts)))


class ListedPeer(_Listed):
    """A host looks up or calls an address or a domain on a watchlist."""

    name, kinds = "listed_peer", (*_FLOWS, *_NAMED, *_LOGINS[1:])
    stage, prior = "control", 1e-6
    says = "{who} {reached} {listed}, which is on the watchlist {peer_list}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        # What an outsider asks of an inside server is that server's to answer, and the outsider's to choose.
        among = records.from_inside | ~records.to_inside
        listed, lists = records.text("dst"), self.lists_of(records.text("dst"), among)
        is_answer = np.zeros(len(records), bool)
        if records.kind == "dns":
            answers, of_answers = self._answers(records, among)
            is_answer = of_answers.is_not_null().to_numpy()
            listed, lists = answers.fill_null(listed), of_answers.fill_null(lists)
        if records.kind in _NAMED:
            of_names = self.lists_of(records.text("name"), among)
            is_answer = is_answer & of_names.is_null().to_numpy()
            listed, lists = (
                records.text("name").zip_with(of_names.is_not_null(), listed),
                of_names.fill_null(lists),
            )
        records.note(listed=listed, peer_list=lists, is_listed_answer=is_answer)
        return np.asarray(lists.is_not_null().to_numpy() * np.where(_is_notice(records), 1, 2))

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(Peers).name if records.kind in ("flow", *_NAMED) else records.text("dst")

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return self.prior if record["value"] > 1 else 0.01

    def sentence(self, record: Mapping[str, Any]) -> str:
        if record["is_listed_answer"]:
            return self.says.replace("{reached}", "looked up {name} and was given")
        if "query_type" in record and record["listed"] == record.get("name"):
            return self.says.replace("{reached}", "looked up")
        says = self.says.replace("{listed}", "{listed} {on_port}") if record.get("on_port") else self.says
        return says.replace("{reached}", "tried to reach" if record.get("failed") else "reached")

    def _answers(self, records: streamdet.Records, among: np.ndarray) -> tuple[pl.Series, pl.Series]:
        """The first address or alias in each answer that is listed, and its list."""
        texts = (records.text("answers") + "," + records.text("ipv6_answers")).str.split(",")
        rows = (
            texts.to_frame("answer").with_row_index("at").filter(among).explode("answer", empty_as_null=True)
        )
        rows = rows.with_columns(list=self.lists_of(rows["answer"])).drop_nulls().unique("at", keep="first")
        answers, lists = (
            rows[name].clear(len(records)).scatter(rows["at"], rows[name]) for name in ("answer", "list")
        )
        return answers, lists


class ListedVisitor(_Listed):
    """A request, a failed login or a knock from an address on a watchlist."""

    name = "listed_visitor"
    kinds: ClassVar[Sequence[str]] = (*_FLOWS, *_NAMED, *_LOGINS, "access")
    stage: ClassVar[streamdet.Stage] = "discovery"
    prior = 1e-5
    says = "{who} is on the watchlist {source_list}, and {did}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        records.note(source_list=(lists := self.lists_of(records.text("src"))))
        is_knock = (records.kind in _FLOWS) & (records.number("failed") > 0)
        # The engine tells a sign again when its value doubles, so an answer is heard after a knock.
        return np.asarray((lists.is_not_null().to_numpy() & ~_logs_in(records)) * np.where(is_knock, 1, 2))

    def host(self, records: streamdet.Records) -> pl.Series:
        return records.text("src")

    def peer(self, records: streamdet.Records) -> pl.Series:
        return server(records)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return self.prior if record["value"] > 1 else _MINOR

    def sentence(self, record: Mapping[str, Any]) -> str:
        if "login" in record:
            did = "tried to log in" + " to {peer}" * bool(record["peer"])
        elif "path" in record:
            did = "asked for {path}"
        else:
            did = ("reached" if record["value"] > 1 else "tried to reach") + (
                " {peer}" if record["peer"] else " a server"
            )
        return self.says.replace("{did}", did + " {on_port}" * bool(record.get("on_port")))


class ListedLogin(ListedVisitor):
    """A login from an address on a watchlist."""

    name, kinds = "listed_login", _LOGINS
    stage, technique, prior = "access", "T1078", 1e-6

    def measure(self, records: streamdet.Records) -> np.ndarray:
        records.note(source_list=(lists := self.lists_of(records.text("src"))))
        return np.asarray(lists.is_not_null().to_numpy() & _logs_in(records))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return self.prior

    def sentence(self, record: Mapping[str, Any]) -> str:
        did = "logged in" + " to {peer}" * bool(record["peer"]) + ' as "{user}"' * ("user" in record)
        return self.says.replace("{did}", did)


def _logs_in(records: streamdet.Records) -> np.ndarray:
    return outcomes_of(records)[0] == SUCCESS if records.kind in _LOGINS else np.zeros(len(records), bool)


def _is_notice(records: streamdet.Records) -> np.ndarray:
    """ICMP that gets no reply is mostly a host's "unreachable", in answer to the listed address's knock."""
    return np.asarray((records.text("proto") == "icmp").to_numpy() & (records.number("bytes_in") == 0))
