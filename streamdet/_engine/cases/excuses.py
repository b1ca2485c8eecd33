"""The signs that the operator's `ok` verdicts take out of the cases."""

from collections.abc import Sequence

from streamdet._engine.evidence.findings import CASE
from streamdet._engine.features.hits import Hit
from streamdet._engine.models.verdicts import Verdict


class Excuses:
    """An `ok` excuses its signs with its peers for every host, and those without a peer for its own.

    One on what the detectors found with an outside address excuses the signs with that address, or they
    would tell the same thing again.
    """

    def __init__(self, verdicts: Sequence[Verdict] = ()) -> None:
        examples = [example for one in verdicts if not one.bad for example in one.examples]
        self._signs = {
            (sign, peer, "" if peer else example["host"])
            for example in examples
            if example["kind"] == CASE
            for sign, peer in example["signs"]
        }
        self._addresses = {example.get("scope", {}).get("dst") for example in examples} - {None, ""}

    def cover(self, hit: Hit) -> bool:
        own = hit.sign, hit.peer, "" if hit.peer else hit.actor
        return own in self._signs or hit.address in self._addresses
