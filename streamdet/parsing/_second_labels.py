"""Columns such as `target`, `y` and `category`: answers in a data set, but features in a plain log."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping

from streamdet._api.format import Roles
from streamdet.parsing import _aliases as aliases
from streamdet.parsing._plan import Holds

_log = logging.getLogger("streamdet")

_NO_ANSWERS = (Holds.ADDRESSES, Holds.TIMES, Holds.IDS)


def without_second_labels(
    columns: Mapping[str, Holds], roles: Roles, with_a_part: Collection[str]
) -> dict[str, Holds]:
    """With `--label` they are left out. Whichever way a doubtful column goes, that is said."""
    kept = dict(columns)
    for name, holds in columns.items():
        if name in with_a_part or holds in _NO_ANSWERS or not aliases.may_be_second_label(name):
            continue
        is_likely = aliases.is_second_label(name, columns)
        if is_likely and roles.label is not None:
            del kept[name]
            _log.info(
                'the column "%.40s" looks like a label too, and is left out; rename it to keep it.', name
            )
        elif is_likely or roles.label is not None:
            _log.info('the column "%.40s" is a feature; if it is a label, leave it out with --ignore.', name)
    return kept
