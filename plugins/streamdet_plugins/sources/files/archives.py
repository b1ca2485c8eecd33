"""Unpacks gzip, bzip2, xz and zstd as the bytes arrive. An archive is known by its content, not its name."""

from __future__ import annotations

import bz2
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK_BYTES = 1536 << 10  # each further 512 KiB costs a long scan about 15 MB
MAGIC_BYTES = 10


class DamagedArchive(Exception):
    """The archive is cut short or corrupt. The whole lines before the damage have been delivered."""


class _Gunzip:
    """zlib with the interface that the others share."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        self.needs_input = True
        self.eof = False
        self.unused_data = b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        unpacked = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.needs_input = len(unpacked) < max_length
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        return unpacked


_CODECS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b": _Gunzip,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.BZ2Decompressor,
    rb"\xfd7zXZ\x00": lzma.LZMADecompressor,
    # pzstd begins with a frame that is to be skipped.
    rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18": zstd.ZstdDecompressor,
}


def codec_for(head: bytes) -> Callable[[], Any] | None:
    """The decompressor for a stream that starts so, or None if it is not an archive."""
    return next((codec for magic, codec in _CODECS.items() if re.match(magic, head)), None)


def unpack(blocks: Iterator[bytes], size: Callable[[], int] = lambda: BLOCK_BYTES) -> Iterator[bytes]:
    """The blocks, unpacked if they are an archive. An empty block means "nothing yet" on both sides.

    `size` says how much to unpack next.
    """
    head = b""
    for block in blocks:
        head += block
        if len(head) >= MAGIC_BYTES or head.endswith(b"\n"):
            break
        yield b""
    codec = codec_for(head)
    blocks = chain([head], blocks)
    yield from _whole_lines(_decompress(codec, blocks, size)) if codec else blocks


def _decompress(
    codec: Callable[[], Any], blocks: Iterator[bytes], size: Callable[[], int]
) -> Iterator[bytes]:
    member = None  # `cat a.gz b.gz` is one archive of two members
    for block in blocks:
        if not block:
            yield b""
        while block or (member and not member.needs_input):
            if member is None and not (block := block.lstrip(b"\0")):
                break
            member = member or codec()
            try:
                unpacked = member.decompress(block, size())
            except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
                raise DamagedArchive("is corrupt") from error
            yield unpacked
            block, member = (member.unused_data, None) if member.eof else (b"", member)
    if member:
        raise DamagedArchive("is cut short")


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Holds back an unfinished line, so that damage cannot turn half a record into a wrong one."""
    held = b""
    for block in blocks:
        if end := block.rfind(b"\n") + 1:
            yield held + memoryview(block)[:end]
            held = block[end:]
        elif len(held) > BLOCK_BYTES:
            yield held
            held = block
        else:
            held += block
            yield b""
    yield held
