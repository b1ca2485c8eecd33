import os
import re
from contextlib import suppress

from streamdet._commands import synthetic
from support.commands import COMMAND
from support.receivers import running
from support.waiting import wait_for


def on_a_terminal(arguments, pattern, no_color=""):
    """What the command has shown by the time that it matches `pattern`."""
    screen, terminal = os.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def matches():
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 65536))
        return re.search(pattern, shown, re.DOTALL)

    env = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    with running(*COMMAND, *arguments, stdout=terminal, stderr=terminal, env=env):
        wait_for(matches, lambda: shown.decode())
    os.close(screen)
    os.close(terminal)
    return shown.decode()


def test_a_terminal_gets_coloured_alerts_above_a_status_line(scan_log):
    watch = ["watch", scan_log, "--from-start", "--detector", "scan"]
    shown = on_a_terminal(watch, rb"scanned.*watching \| [\d,]+ records \| [^|]+ \| \d+ alert")
    assert f"\x1b[1m{synthetic.SCANNER} (inside)\x1b[0m" in shown


def test_no_color_is_respected():
    shown = on_a_terminal(["validate", "--send-test"], rb"TEST:", no_color="1")
    assert not re.search(r"\x1b\[[\d;]*m", shown)
