"""What a flow's state, flags and sizes say: whether it failed, and how much of a connection it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from streamdet._lazy import np, pl
from streamdet.parsing import _values as values

_FAILED_STATES = frozenset(
    {"s0", "rej", "rstos0", "sh"}  # Zeek
    | {"int", "req"}  # Argus
    | {"new"}  # Suricata
    | {"failure", "failed", "deny", "denied", "drop", "dropped", "reject", "rejected", "block", "blocked"}
)
_ANSWERED_STATES = frozenset(
    {"sf", "s1", "s2", "s3", "rsto", "rstr", "rstrh", "shr", "oth"}
    | {"con", "est", "acc", "fin", "clo", "rsp", "ecr"}
    | {"established", "success"}
)
# These say only that the sensor saw no answer.
_SILENT_STATES = ("s0", "sh", "rstos0", "new", "int", "req")
# An ICMP error or redirect is itself an answer, and expects none.
_ICMP_NOTICE = re.compile(r"ur[a-z]+|red|txd|src")
_ICMP_NOTICE_TYPES = (3, 4, 5, 11, 12)
_ICMP_REQUEST_TYPES = (8, 13, 15, 17, 128)
_FLAG_LETTERS = re.compile(r"[.CEUAPRSF ]+")
_ARGUS_FLAGS = re.compile(r"([fsrpauec7-8]*)_([fsrpauec7-8]*)")
_FIN, _SYN, _RESET, _PUSH, _ACK = 1, 2, 4, 8, 16
_BITS = {"f": _FIN, "s": _SYN, "r": _RESET, "p": _PUSH, "a": _ACK}
_ARGUS_STATES = {
    **dict.fromkeys(("int", "req", "acc"), _SYN),
    **dict.fromkeys(("con", "est", "tim", "rsp"), 0),
    **{"fin": _FIN, "clo": _FIN, "rst": _RESET},
}

# TCP packets without data, in bytes with IPv4's header. IPv6 adds 20, and Ethernet 14.
_BARE, _LARGEST_SYN, _IPV6_MORE, _LARGEST_FRAME = 40, 64, 20, 98
_MOST_TRIES = 7
_HANDSHAKE_PACKETS = 3


def first_known(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    for other in others:
        if (unknown := np.isnan(first)).any():
            first = other if unknown.all() else np.where(unknown, other, first)
    return first


class Rows:
    """Flows as they were logged. Each judgement is 1, 0, or NaN where the log does not say."""

    def __init__(
        self, cells: Mapping[str, pl.Series], fields: Mapping[str, pl.Series], sizes: Mapping[str, np.ndarray]
    ) -> None:
        self._cells, self._fields, self._sizes = cells, fields, sizes
        self._unknown = np.full(len(fields["src"]), np.nan)

    def meaning(self, replies: np.ndarray | None) -> dict[str, np.ndarray]:
        """Those of `failed`, `half_seen`, `is_reply`, `opens` and `closes` that this log can give.

        `replies` marks the rows that hold one direction by the sensor's design.
        """
        found = {}
        back = first_known(self.size("packets_in"), self.size("bytes_in"))
        failed = self.opinion("flags_back", _refused)
        failed = first_known(self.opinion("failed", values.truth), failed, self._state).copy()
        if replies is not None:
            failed = first_known(failed, self._failed_alone(replies))
        if np.isnan(failed).any():
            failed = first_known(
                failed, self._flags_failed, np.where(np.isnan(back), np.nan, back == 0)
            ).copy()
        if "state" in self._cells or "packets_in" in self._sizes:
            self._mend(failed, back == 0)
            if "packets_in" in self._sizes or self._is_argus:
                found["half_seen"] = self._half_seen(failed, back, replies)
        witnesses = ("failed", "flags_back", "state", "flags", "packets_in", "bytes_in")
        if replies is not None or any(name in self._cells or name in self._sizes for name in witnesses):
            found["failed"] = failed
        if replies is not None:
            found["is_reply"] = replies
        return found | self._parts(replies)

    def size(self, name: str) -> np.ndarray:
        return self._sizes.get(name, self._unknown)

    def opinion(self, name: str, judge: Callable[[str], int | None]) -> np.ndarray:
        if name not in self._cells:
            return self._unknown
        return values.by_distinct(self._cells[name], lambda cell: _float(judge(cell)), pl.Float64).to_numpy()

    @property
    def stated(self) -> np.ndarray:
        """Whether it failed, by the sensor's own word."""
        return first_known(self.opinion("failed", values.truth), self._state)

    @property
    def is_flagged_syn(self) -> np.ndarray:
        return np.asarray(self._flags_failed > 0)

    @property
    def is_icmp_notice(self) -> np.ndarray:
        is_icmp = self._is("icmp")
        return np.asarray(is_icmp & (self.opinion("dst_port", _is_notice) > 0)) if is_icmp.any() else is_icmp

    @cached_property
    def _state(self) -> np.ndarray:
        return self.opinion("state", _state_failed)

    @cached_property
    def _told_flags(self) -> np.ndarray:
        return self.opinion("flags", _flag_bits)

    @cached_property
    def _flags(self) -> np.ndarray:
        return np.asarray(np.nan_to_num(self._told_flags), np.int64)

    @cached_property
    def _tcp(self) -> np.ndarray:
        return self._is("tcp")

    @property
    def _is_argus(self) -> bool:
        """Argus gives a state, and a total beside the source's share."""
        return {"state", "bytes", "bytes_out"} <= self._cells.keys()

    def _is(self, protocol: str) -> np.ndarray:
        if "proto" not in self._fields:
            return np.zeros(len(self._unknown), bool)
        return self._fields["proto"].eq_missing(protocol).to_numpy()

    def _in_state(self, at: np.ndarray, states: tuple[str, ...]) -> np.ndarray:
        judged = values.by_distinct(
            self._cells["state"][at], lambda cell: cell.strip().lower() in states, pl.Boolean
        )
        return judged.fill_null(False).to_numpy()

    @cached_property
    def _mean_size(self) -> np.ndarray:
        """Of a one-way row's packets, as if they were IPv4."""
        size = np.nan_to_num(self.size("bytes_in")) + np.nan_to_num(self.size("bytes_out"))
        is_ipv6 = self._fields["src"].str.contains(":", literal=True).fill_null(False).to_numpy()
        mean = size / np.maximum(self.size("packets"), 1) - _IPV6_MORE * is_ipv6
        return np.where(size > 0, mean, np.nan)

    @property
    def _could_be_syns(self) -> np.ndarray:
        """A SYN that is sent again is the same size, and a header is a whole number of words."""
        mean = self._mean_size
        return np.asarray((mean >= _BARE) & (mean <= _LARGEST_SYN) & ((mean % 4 == 0) | (mean == _BARE + 6)))

    @cached_property
    def _flags_failed(self) -> np.ndarray:
        """A SYN and no ACK. VPC, which writes flags as a number, leaves a client's ACKs out."""
        if "flags" not in self._cells:
            return self._unknown
        lone_syn = self._flags & (_SYN | _ACK) == _SYN
        is_number = self.opinion("flags", lambda cell: cell.strip().isdecimal()) > 0
        lone_syn &= ~is_number | self._could_be_syns | np.isnan(self._mean_size)
        return np.where(np.isnan(self._told_flags), np.nan, lone_syn)

    def _failed_alone(self, replies: np.ndarray) -> np.ndarray:
        """A client that is answered goes on to send more than SYNs, so its own row tells."""
        flags, few = self._flags, self._tcp & (self.size("packets") <= _MOST_TRIES)
        is_bare = few & np.isin(self._mean_size, (_BARE, _BARE + 6))  # Ethernet pads it
        refusal = np.where(flags > 0, flags & (_FIN | _SYN | _RESET | _PUSH) == _RESET, is_bare)
        refusal &= ~(self._mean_size > _LARGEST_SYN)
        silence = np.where(flags > 0, self.is_flagged_syn, few & self._could_be_syns)
        return np.where(np.isnan(replies), np.nan, np.where(replies > 0, refusal, silence))

    def _mend(self, failed: np.ndarray, is_silent: np.ndarray) -> None:
        """Corrects the states that do not mean what they seem to. Few rows are looked at twice."""
        has_state = "state" in self._cells
        if len(at := np.flatnonzero(is_silent & (failed > 0) & self._tcp & ~(self.size("packets") < 2))):
            # A client that acknowledges or sends data has been answered, though the sensor missed it.
            if "history" in self._cells:
                went_on = self._cells["history"][at].str.contains("A|^S.*D").fill_null(False).to_numpy()
            else:
                packets = self.size("packets")[at]
                went_on = (packets >= _HANDSHAKE_PACKETS) & (
                    self.size("bytes_out")[at] > _LARGEST_FRAME * packets
                )
            if len(at := at[went_on]) and "failed" not in self._cells:
                failed[at[self._in_state(at, _SILENT_STATES)] if has_state else at] = 0
        if not has_state:
            return
        # Zeek gives all ICMP the state OTH, and its type in place of the source port.
        at = np.flatnonzero(is_silent & (failed == 0) & ~self._tcp)
        if "src_port" in self._cells and len(at) and len(at := at[self._is("icmp")[at]]):
            is_request = np.isin(values.amounts(self._cells["src_port"][at]), _ICMP_REQUEST_TYPES)
            if len(at := at[is_request]):
                failed[at[self._in_state(at, ("oth",))]] = 1
        # Argus's RST is any reset. It was a refusal if one came for each SYN, and nothing else.
        if len(at := np.flatnonzero(np.isnan(self._state) & ~is_silent & self._tcp)):
            tries = np.maximum(self.size("packets")[at] / 2, 1)
            sent, back = (self.size(name)[at] / tries for name in ("bytes_out", "bytes_in"))
            is_refusal = (tries % 1 == 0) & (tries <= _MOST_TRIES) & (sent <= _LARGEST_FRAME)
            is_refusal &= (tries == 1) | ((back >= _BARE) & (back % 1 == 0) & (sent % 1 == 0) & (back < sent))
            failed[at[is_refusal & ~(back > _LARGEST_FRAME) & self._in_state(at, ("rst",))]] = 1

    def _half_seen(self, failed: np.ndarray, back: np.ndarray, replies: np.ndarray | None) -> np.ndarray:
        """A TCP conversation of which a sensor that pairs directions saw only one."""
        out = first_known(self.size("packets_out"), self.size("bytes_out"))
        is_half = self._tcp & (failed == 0) & ((back == 0) != (out == 0))
        if replies is not None:
            is_half &= np.isnan(replies)
        return np.where(is_half & (self.size("packets") >= _HANDSHAKE_PACKETS), 1, np.nan)

    def _parts(self, replies: np.ndarray | None) -> dict[str, np.ndarray]:
        """For sensors that report a connection many times. A row that is all of one is no part."""
        if "opens" in self._cells:
            return {"opens": self.opinion("opens", values.truth)}
        if self._is_argus:
            told = self.opinion("state", _argus_bits)
            flags, is_part = np.nan_to_num(told).astype(np.int64), ~np.isnan(told)
        elif replies is not None:
            flags, is_part = self._flags, np.isnan(self.stated) & ~self.is_icmp_notice
        else:
            return {}
        opens, closes = flags & _SYN > 0, flags & (_FIN | _RESET) > 0
        is_part &= ~(opens & closes)
        if replies is not None:
            is_part |= ~np.isnan(replies)
        return {"opens": np.where(is_part, opens, np.nan), "closes": np.where(is_part, closes, np.nan)}


def _float(judgement: int | None) -> float | None:
    return None if judgement is None else float(judgement)


def _state_failed(cell: str) -> bool | None:
    state = cell.strip().lower()
    if state in _FAILED_STATES:
        return True
    if state in _ANSWERED_STATES or _ICMP_NOTICE.fullmatch(state):
        return False
    if flags := _ARGUS_FLAGS.fullmatch(state):
        sent, back = flags.groups()
        # A source that acknowledges has been answered, even if the sensor saw only one direction.
        return bool(sent) and "a" not in sent and "s" not in back and (not back or "r" in back)
    return None


def _refused(cell: str) -> bool | None:
    """Suricata's flags to the client, in hex: a reset with neither handshake nor data."""
    return True if cell in ("04", "14") else None


def _letter_bits(letters: str) -> int:
    return sum(bit for letter, bit in _BITS.items() if letter in letters.lower())


def _flag_bits(cell: str) -> int | None:
    """TCP's flags, as nfdump's letters or as a number."""
    if _FLAG_LETTERS.fullmatch(cell):
        return _letter_bits(cell)
    number = values.number(cell)
    return int(number) if number is not None and 0 <= number < 1 << 16 else None


def _argus_bits(cell: str) -> int | None:
    state = cell.strip().lower()
    return _letter_bits(state) if _ARGUS_FLAGS.fullmatch(state) else _ARGUS_STATES.get(state)


def _is_notice(cell: str) -> bool:
    """NetFlow puts ICMP's type and code in the destination port, as `3.1` or as 3 * 256 + 1."""
    number = values.number(cell) or 0
    return (number // 256 if number >= 256 else number // 1) in _ICMP_NOTICE_TYPES
