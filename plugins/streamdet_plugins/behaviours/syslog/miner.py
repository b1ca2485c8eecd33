"""Drain, with a bound on the work for one message, whatever the messages before it were."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Sequence

import numpy as np
from drain3.drain import Drain, LogCluster

_MAX_TEMPLATES = 2000
_MAX_BRANCHES = 100
# Of one program and length. A message is compared with each, and real programs have far fewer.
_MAX_RIVALS = 128
_LEAST_SIMILARITY = 0.5
_ANY_WORD = "<*>"


class Miner(Drain):
    def __init__(self) -> None:
        super().__init__(sim_th=_LEAST_SIMILARITY, max_children=_MAX_BRANCHES, param_str=_ANY_WORD)
        self.evictions = 0
        self._hashes: dict[int, bytes] = {}
        """Of each template's words. The template that was used longest ago comes first."""

    def number_of(self, message: str) -> int:
        template, _ = self.add_log_message(message)
        self._note(template)
        if len(self._hashes) > _MAX_TEMPLATES:
            self._evict(next(iter(self._hashes)))
        return template.cluster_id

    def templates(self) -> list[tuple[int, Sequence[str]]]:
        return [(number, self._template(number).log_template_tokens) for number in self._hashes]

    def restore(self, templates: Sequence[tuple[int, Sequence[str]]]) -> None:
        for number, words in sorted(templates):
            self.id_to_cluster[number] = template = LogCluster(words, number)
            self.add_seq_to_prefix_tree(self.root_node, template)
        for number, _ in templates:
            self._note(self._template(number))

    def fast_match(
        self, cluster_ids: Collection[int], tokens: Sequence[str], sim_th: float, include_params: bool
    ) -> LogCluster | None:
        """Drain's own choice, with all templates compared at once. Without a match, it makes room."""
        if not (rivals := [number for number in cluster_ids if number in self._hashes]):
            return None
        words = np.frombuffer(b"".join(map(self._hashes.__getitem__, rivals)), np.int64)
        words = words.reshape(len(rivals), len(tokens))
        is_open = words == hash(_ANY_WORD)
        same, open_ = ((words == _hashed(tokens)) & ~is_open).sum(axis=1), is_open.sum(axis=1)
        best = (same * (len(tokens) + 1) + open_).argmax()
        if same[best] >= sim_th * len(tokens):
            return self._template(rivals[best])
        if (excess := len(rivals) + 1 - _MAX_RIVALS) > 0:
            # First the oldest that never fitted a second message, so that a flood evicts itself.
            for at in np.argsort(open_ > 0, kind="stable")[:excess].tolist():
                self._evict(rivals[at])
        return None

    def _template(self, number: int) -> LogCluster:
        template = self.id_to_cluster[number]
        assert template is not None
        return template

    def _note(self, template: LogCluster) -> None:
        self._hashes.pop(template.cluster_id, None)
        self._hashes[template.cluster_id] = _hashed(template.log_template_tokens).tobytes()

    def _evict(self, number: int) -> None:
        del self._hashes[number], self.id_to_cluster[number]
        self.evictions += 1


def _hashed(words: Sequence[str]) -> array[int]:
    return array("q", map(hash, words))
