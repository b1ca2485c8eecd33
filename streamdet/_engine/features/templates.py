"""Groups messages by template, with Drain.

Polars masks what plainly varies, and Drain sees each resulting shape once, in order of appearance.
"""

from typing import Any

import numpy as np
import polars as pl
from drain3.drain import Drain, LogCluster, Node

from streamdet.counting._keys import text_keys
from streamdet.counting._table import FIRST_COLUMN, kernel, new_table, touch

# With these caps Drain's tree, and its search for one message, are bounded.
_MAX_TEMPLATES = 2000
_MAX_CHARACTERS = 200
_MAX_BRANCHES = 100
_LEAST_SIMILARITY = 0.5
# Words with a digit, paths, addresses and dates.
_VARIABLE = r"[^ =]*[0-9/@][^ ]*|(?-u:\b)(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) [A-Z][a-z]{2}(?-u:\b)"


class Templates:
    def __init__(self) -> None:
        self._drain = Drain(sim_th=_LEAST_SIMILARITY, max_children=_MAX_BRANCHES, max_clusters=_MAX_TEMPLATES)
        self._by_shape = new_table(1 << 16, FIRST_COLUMN + 1)

    def numbers(self, programs: pl.Series, messages: pl.Series, clock: np.ndarray) -> np.ndarray:
        """Each message's template, as a number from 1."""
        shapes = (programs + ": " + messages).str.head(_MAX_CHARACTERS).str.replace_all(_VARIABLE, "#")
        found, slots = np.empty(len(shapes), np.int64), np.empty(len(shapes), np.int64)
        _look_up(self._by_shape, text_keys(shapes), clock, found, slots)
        unknown = np.flatnonzero(found == -1 - np.arange(len(found)))
        mined = np.zeros(len(found), np.int64)
        mined[unknown] = [
            self._drain.add_log_message(shape)[0].cluster_id for shape in shapes.gather(unknown)
        ]
        # Of several shapes that took one slot, the last still has it.
        self._by_shape[slots[unknown], FIRST_COLUMN] = mined[unknown]
        found[found < 0] = mined[-1 - found[found < 0]]
        return found

    def state(self) -> dict[str, Any]:
        """What Drain has learned, as data that JSON can hold. The rest of this object is an array."""
        clusters = [[one.cluster_id, list(one.log_template_tokens)] for one in self._drain.clusters]
        return {
            "count": self._drain.clusters_counter,
            "clusters": clusters,
            "tree": _plain(self._drain.root_node),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._drain.clusters_counter, self._drain.root_node = state["count"], _node(state["tree"])
        for number, tokens in state["clusters"]:
            self._drain.id_to_cluster[number] = LogCluster(tokens, number)


def _plain(node: Node) -> list[Any]:
    return [list(node.cluster_ids), {word: _plain(child) for word, child in node.key_to_child_node.items()}]


def _node(plain: list[Any]) -> Node:
    node = Node()
    node.cluster_ids, node.key_to_child_node = plain[0], {word: _node(one) for word, one in plain[1].items()}
    return node


@kernel
def _look_up(
    table: np.ndarray, keys: np.ndarray, clock: np.ndarray, found: np.ndarray, slots: np.ndarray
) -> None:
    """Each shape's template. For one that is new in this batch, -1 less the row where it first came."""
    for row in range(len(keys)):
        slot, idle = touch(table, keys[row], clock[row])
        if idle == np.inf:
            table[slot, FIRST_COLUMN] = -1 - row
        found[row], slots[row] = table[slot, FIRST_COLUMN], slot
