"""Warns of files that came and went while no run was reading, and that cannot be read now."""

from __future__ import annotations

import logging

from streamdet import Chunk
from streamdet_plugins.sources.files.marks import Found
from streamdet_plugins.sources.files.rotated_names import FolderNames, by_folder

log = logging.getLogger(__name__)


def report_gaps(spec: str, files: list[Found], resumed: set[Found]) -> list[Chunk]:
    """A reader that goes on in conn.log.3 needs conn.log.2 as well."""
    rotated = by_folder(file.path for file in files if file.is_rotated)
    folders = {folder: FolderNames(names) for folder, names in rotated.items()}
    missing = 0
    for path in sorted(file.path for file in resumed if file.is_rotated):
        if numbers := folders[path.parent].gaps_before(path.name):
            missing += len(numbers)
            log.warning("number %d of the files after %s is gone, and its lines are lost.", numbers[-1], path)
    return _counted(spec, missing)


def report_unknown_names(spec: str, left_out: list[tuple[Found, Found]]) -> list[Chunk]:
    """Each pair has a file that was found under an unknown name, and one that may have come after it."""
    for known, file in left_out:
        log.warning(
            "%s was rotated to %s, which is no known name for that. %s was not read; if it came from "
            "the same log, its lines are lost. A directory or glob as the source would take it in.",
            *(known.log, known.path.name, file.path),
        )
    return _counted(spec, len(left_out))


def _counted(spec: str, files: int) -> list[Chunk]:
    return [Chunk(spec, b"", losses={"missing_files": files})] if files else []
