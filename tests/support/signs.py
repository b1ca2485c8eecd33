"""Runs a short log past the signs."""

from streamdet.testing import check_behaviour
from support.engine import REGISTRY, replay


def sentence(name, log):
    """What the sign says, once it has passed its contract: cutting the log or restarting changes nothing."""
    return check_behaviour(REGISTRY.behaviours[name], log)


def shown(log):
    """The names of the signs that the log shows, whether or not they alert."""
    return {hit.sign for outcome in replay(log).outcomes for found in outcome.hits for hit in found.hits}


def alerts(log):
    return [alert.summary for alert in replay(log).alerts]
