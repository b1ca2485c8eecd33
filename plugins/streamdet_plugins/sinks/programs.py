"""Running the user's command: without a shell, and with a deadline."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress

import streamdet

_STDERR = 2


def words_of(command: str, example: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise streamdet.UsageError(f"its command cannot be read: {str(error).lower()}.") from None
    if not words:
        raise streamdet.UsageError(f"name a command, as in {example}.")
    if not shutil.which(words[0]):
        raise streamdet.UsageError(f"there is no program {words[0]} that can be run.")
    return words


def run(words: Sequence[str], stdin: bytes, timeout_s: float) -> None:
    import subprocess

    # Its output goes to stderr, as stdout is for data. In its own session, Ctrl-C lets it finish.
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=_STDERR, start_new_session=True) as child:
        try:
            child.communicate(stdin, timeout_s)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise streamdet.DeliveryError(f"the command took over {timeout_s:g} s") from None
    if status := child.returncode:
        how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        raise streamdet.DeliveryError(f"the command {how}", final=status == os.EX_DATAERR)
