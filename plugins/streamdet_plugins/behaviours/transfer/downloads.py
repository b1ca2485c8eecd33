"""Programs that an inside host fetches from the Internet without TLS."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.channels import Channels, ChannelSign
from streamdet_plugins.kinds.peers import ADDRESS

if TYPE_CHECKING:
    import polars as pl

# As Zeek's MIME types, libmagic's descriptions and servers' Content-Types have it.
_PROGRAM = (
    r"(?i)x-dosexec|x-executable|x-sharedlib|x-mach-o|x-msdownload|x-msdos-program|portable-executable"
    r"|x-shellscript|x-sh$|application/hta|^PE32|^ELF |^Mach-O"
)
_PROGRAM_NAME = r"(?i)^[^?]*\.(?:exe|dll|scr|ps1|hta|vbs|bat|sh|elf)(?:\?|$)"
_HARMLESS_NAME = r"(?i)^[^?]*\.(?:png|jpe?g|gif|bmp|ico|svg|txt|css|pdf|docx?|xlsx?|mp[34]|woff2?)(?:\?|$)"


class _Program(ChannelSign):
    reported_as, theme, stage, technique, prior = "malware_download", "download", "delivery", "T1105", 0.02
    says = "{who} fetched a program from {peer}: {file}"

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        if _is_disguised(record):
            return 1e-4
        # Updates and installers come from a vendor's domain, or by a link on a page.
        if record.get("established") or "://" in record.get("referrer", ""):
            return 0.3
        return self.prior / 4 if record.get("lone") else self.prior

    def sentence(self, record: Mapping[str, Any]) -> str:
        if _is_disguised(record):
            return "{who} fetched a program from {peer} under another type's name: {file}"
        return self.says if "file" in record else "{who} fetched a program from {peer}"


class ProgramByHttp(_Program):
    """An executable or a script in a web answer, by its content or else its name."""

    name, kinds = "program_by_http", ("http",)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        records.note(file=records.text("path"))
        status, is_unknown = records.number("status"), ~records.matches("content", "html|image|json")
        is_program = records.matches("content", _PROGRAM) | (
            records.matches("path", _PROGRAM_NAME) & is_unknown
        )
        return np.asarray(records.tracked(Channels).is_on & is_program & (status >= 200) & (status < 300))


class ProgramInFile(_Program):
    """An executable that the sensor found by its content: by FTP or mail, or by HTTP for Suricata."""

    name, kinds = "program_in_file", ("file",)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        # Zeek's http.log has the same, and more; the sender is the source in Suricata's.
        is_program = records.matches("content", _PROGRAM) & ~records.matches("carrier", "(?i:^smb)|^HTTP$")
        is_fetched = (records.text("from_source") == "false").to_numpy()
        has_ends = (records.text("dst") != "").to_numpy()
        sender_inside = np.where(is_fetched, records.to_inside, records.from_inside)
        receiver_inside = np.where(is_fetched, records.from_inside, records.to_inside)
        return np.asarray(is_program & has_ends & receiver_inside & ~sender_inside)

    def host(self, records: streamdet.Records) -> pl.Series:
        return records.text("src").zip_with(records.text("from_source") == "false", records.text("dst"))

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.text("dst").zip_with(records.text("from_source") == "false", records.text("src"))

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        is_by_name = "name" in record and not re.match(ADDRESS, record["name"])
        return 0.3 if is_by_name and not _is_disguised(record) else super().alone_prior(record)


def _is_disguised(record: Mapping[str, Any]) -> bool:
    return bool(
        re.search(_PROGRAM, record.get("content", "")) and re.search(_HARMLESS_NAME, record.get("file", ""))
    )
