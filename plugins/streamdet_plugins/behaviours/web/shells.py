"""Web shells: a script that one client gives commands to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.web.answers import Answers, SiteSign
from streamdet_plugins.behaviours.web.payloads import commands_in
from streamdet_plugins.behaviours.web.scripts import AMONG_DATA, SERVER_PAGE, Scripts
from streamdet_plugins.behaviours.web.visits import Visits

# Where the log has no sizes, so many posts count as one new answer.
_POSTS_PER_ANSWER = 3


class _Shell(SiteSign):
    reported_as, stage, technique, learns = "web_shell", "persistence", "T1505.003", False
    check = "Check on the server what that script is, and who put it there."


class CommandsToScript(_Shell):
    """Different shell commands in the query of one page, each with an answer of its own."""

    name = "commands_to_script"
    says = '{who} passed {value} shell command{s} to {file} {when}, such as "{shell_command}"'
    sent, sizes = streamdet.Seen("1d", 1 << 14), streamdet.Seen("1d", 1 << 14)
    commands = streamdet.Tally("1d", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        answer, script = records.tracked(Answers), records.tracked(Scripts)
        asks = answer.is_served & records.tracked(Visits).is_page & (answer.query != "").to_numpy()
        command = commands_in(answer.query, asks)
        if not (found := command.is_not_null().to_numpy()).any():
            return found
        key, size = records.key("entity", script.target), records.number("bytes_in", missing=-1)
        is_new = self.sent.first(records, records.key(key, command), found)
        # A page that ignores its query answers every command alike.
        is_new &= self.sizes.first(records, records.key(key, size.astype(np.int64)), is_new) | (size < 0)
        records.note(file=answer.file, shell_command=command, is_lone=script.is_lone & script.is_script)
        commands = self.commands.add(records, key, is_new).where(is_new)
        # A sign is told again when its value doubles, which a second command must do in spite of fading.
        return replace(commands, value=commands.value.round())

    def prior_of(self, record: Mapping[str, Any]) -> float:
        if record["value"] < 2:
            return 0.03
        # Where many use the page, it may be a search for those words.
        return 1e-6 if record["is_lone"] else 0.01 if record["value"] < 4 else 1e-3


class PostsToLoneScript(_Shell):
    """A new script, which no page leads to, that answers one client's posts differently each time."""

    name, tolerated = "posts_to_lone_script", 3
    says = "{who} keeps posting to {file}, a new script that no page leads to: {value} different answers"
    sizes, answers = streamdet.Seen("1d", 1 << 15), streamdet.Tally("1d", 1 << 14)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        visit, answer, script = (records.tracked(Visits), records.tracked(Answers), records.tracked(Scripts))
        posts = script.is_script & script.is_lone & (records.text("method") == "POST").to_numpy()
        if not (posts := posts & ~visit.is_login_form).any():
            return np.asarray(posts)
        key, size = records.key("entity", script.target), records.number("bytes_in", missing=-1)
        is_new = self.sizes.first(records, records.key(key, size.astype(np.int64)), posts)
        is_suspect = script.follows_upload | script.is_sham_browser | records.matches("path", AMONG_DATA)
        amount = np.where(size < 0, (posts & is_suspect) / _POSTS_PER_ANSWER, is_new)
        records.note(file=answer.file, is_out_of_place=is_suspect | script.is_late)
        return np.asarray(self.answers.add(records, key, amount).value.round() * posts)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        # Otherwise it may be an API with one client, and no number of posts should make that an alert.
        return 1e-4 if record["is_out_of_place"] else 0.03


class UploadedScript(_Shell):
    """A script, or a whole application, that first answers the client who has just uploaded something."""

    name = "uploaded_script"
    says = "{who} uploaded something, and was then the first to be served {file}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        answer, script = records.tracked(Answers), records.tracked(Scripts)
        is_planted = script.is_script & script.is_lone
        records.note(file=answer.file)
        is_run = script.follows_upload & ~records.text("method").is_in(["PUT", "HEAD"]).to_numpy()
        # Twice the value, so that a script is told even after its folder.
        return np.asarray(is_run * np.where(is_planted, 2, script.is_in_new_folder))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 1e-3 if record["value"] > 1 else 0.03


class ScriptInUpload(SiteSign):
    """A form that accepts a file which a server would run. Zeek logs the file's name."""

    name, kinds, reported_as = "script_in_upload", ("http",), "web_shell"
    stage, technique, prior = "persistence", "T1505.003", 1e-3
    says = '{who} uploaded the script "{sent_files}" to {path}'

    def measure(self, records: streamdet.Records) -> np.ndarray:
        # Servers may run `a.php.jpg` too.
        if not (sent := records.matches("sent_files", rf"(?i)\.(?:{SERVER_PAGE}|war)(?:$|[,.;%\\])")).any():
            return sent
        status = records.number("status")
        return np.asarray(sent & (status >= 200) & (status < 400) & ~records.tracked(Visits).is_browsing)
