"""The process that `beside.py` starts."""

import json
import os
import shutil
import signal
import socket
import sys
import threading

from streamdet._daemon.console import Console
from streamdet._web.site import Site

_NICENESS = 5  # when cores are short, detection comes first


def _end_with_the_daemon(site: Site) -> None:
    sys.stdin.read()
    if site.is_temporary:
        shutil.rmtree(site.directory, ignore_errors=True)
    os._exit(0)


def main() -> None:
    if not (line := sys.stdin.readline()):
        return
    site = Site(**json.loads(line))
    threading.Thread(target=_end_with_the_daemon, args=[site], daemon=True).start()
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGTTOU):  # a service's signals are for the daemon
        signal.signal(number, signal.SIG_IGN)
    os.nice(_NICENESS)
    Console.attach()
    from streamdet._web.server import serve

    serve(socket.socket(fileno=int(sys.argv[1])), site)


if __name__ == "__main__":
    main()
