"""New services and tasks, and cleared logs, in Windows' events."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.sessions import ActionSign, does

# Windows' own means of running a command line or a script.
_INTERPRETER = r"(?i)%comspec%|\b(?:cmd|powershell|pwsh|mshta|rundll32|regsvr32|[cw]script)(?:\.exe)?\b"
# A share, a pipe, a download, or code that is hidden from whoever reads the command.
_FROM_ELSEWHERE = r"(?i)\\\\[^\\ ?]+\\|https?://|frombase64|\biex\b| -e[a-z]* +[A-Za-z0-9+/]{20}"
# Where anyone can write, and where the administrative share leads.
_LOOSE_PLACE = r'(?i)\\(?:temp|users\\public)\\|^"?(?:%systemroot%|%windir%|[a-z]:\\windows)\\[^\\]+\.exe'


class _NewProgram(ActionSign):
    """Installers make these every week, so what it runs decides."""

    stage, prior, rated_by = "persistence", 0.1, ("item",)
    action: ClassVar[str]
    interpreter_prior: ClassVar[float]

    def shows(self, records: streamdet.Records) -> np.ndarray:
        if (made := does(records, self.action)).any():
            records.note(
                is_interpreted=records.matches("command", _INTERPRETER),
                is_from_elsewhere=records.matches("command", _FROM_ELSEWHERE),
                is_loose=records.matches("command", _LOOSE_PLACE),
            )
        return made

    def prior_of(self, record: Mapping[str, Any]) -> float:
        if record["is_interpreted"]:
            return self.interpreter_prior / (100 if record["is_from_elsewhere"] else 1)
        return 0.003 if record["is_loose"] else self.prior

    def sentence(self, record: Mapping[str, Any]) -> str:
        return super().sentence(record) + ", which runs {command}" * ("command" in record)


class NewService(_NewProgram):
    """A new service. A real one is a program of its own, and no command line."""

    name, technique, action, interpreter_prior = "new_service", "T1543.003", "new_service", 1e-4
    says = '{who} installed the service "{item}" on {peer}'


class NewTask(_NewProgram):
    """A new scheduled task."""

    name, technique, action, interpreter_prior = "new_task", "T1053.005", "new_task", 0.01
    says = '{who} scheduled the task "{item}" on {peer}'


class ClearedLog(ActionSign):
    """An event log that was cleared."""

    name, technique = "cleared_log", "T1070.001"
    says = "{who} cleared an event log on {peer}"

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return does(records, "cleared_log")

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 1e-4 if record.get("item") == "Security" else self.prior

    def sentence(self, record: Mapping[str, Any]) -> str:
        says = super().sentence(record)
        return says.replace("an event log", "the {item} log") if "item" in record else says
