"""Says what an input is when it is not a log, and how to turn it into one."""

import re
import shlex

HEAD_BYTES = 1024

_CAPTURE = "is a packet capture, not a log; convert it with `zeek -r {file}` and read the conn.log it writes"
_SHEET = "is a spreadsheet or an archive, not a log; convert a sheet with `soffice --convert-to csv {file}`"
_SIGNATURES: dict[tuple[bytes, ...], str] = {
    (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\xa1\xb2\x3c\x4d"): _CAPTURE,
    (b"\n\r\r\n",): _CAPTURE,
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): _SHEET,
    (b"\x0c\xa5", b"\xa5\x0c"): "is a binary nfdump file; convert it with `nfdump -r {file} -o csv`",
    (b"LPKSHHRH",): "is a binary journal; convert it with `journalctl --file {file} -o json`",
    (b"PAR1\x15",): "is a Parquet file; export it as CSV or JSON lines",
    (b"\x1f\x8b",): "is compressed with gzip; unpack it with `gzip -dc {file}`",
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): (
        "is compressed with bzip2; unpack it with `bzip2 -dc {file}`"
    ),
    (b"\xfd7zXZ",): "is compressed with xz; unpack it with `xz -dc {file}`",
    (b"\x28\xb5\x2f\xfd",): "is compressed with zstd; unpack it with `zstd -dc {file}`",
    (b"\xff\xfe", b"\xfe\xff"): "is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8 {file}`",
}
_TAR_MARKS, _TAR_MARK_AT = (b"ustar\0", b"ustar  \0"), 257
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def by_signature(stream: str, head: bytes) -> str | None:
    """A sentence about a stream whose first bytes mark it as a known kind of binary file."""
    for signatures, advice in _SIGNATURES.items():
        if head.startswith(signatures):
            return f"{stream} {advice.format(file=shlex.quote(stream))}."
    if head.startswith(_TAR_MARKS, _TAR_MARK_AT):
        return f"{stream} is a tar archive; unpack it with `tar -xf {shlex.quote(stream)}`."
    return None


def by_first_line(stream: str, line: str) -> str | None:
    """A sentence about a stream whose first line is really many, or heads a listing."""
    if re.match(r"Date (?:first seen|flow start)  ", line):
        return f"{stream} is nfdump's listing, which rounds its numbers; print it with `nfdump -o csv`."
    if "\r" not in line.strip() or _CONTROL.search(line.encode()):
        return None
    return f"{stream} ends its lines with CR alone; convert it with `tr '\\r' '\\n' < {shlex.quote(stream)}`."


def by_content(stream: str, head: bytes) -> str | None:
    """A sentence about a stream that no format took, if its first bytes show why."""
    file = shlex.quote(stream)
    if len(_CONTROL.findall(head)) * 50 > len(head):
        return f"{stream} holds binary data, not a text log."
    if b"\n" not in head and (problem := by_first_line(stream, head.decode(errors="replace"))):
        return problem
    if document := re.match(rb'(?:\xef\xbb\xbf)?\s*(?:(\[)\s*\{|\{\s*\n\s*")', head):
        query = "'.[]'" if document[1] else "."
        return f"{stream} is JSON, but not one object per line; convert it with `jq -c {query} {file}`."
    return None
