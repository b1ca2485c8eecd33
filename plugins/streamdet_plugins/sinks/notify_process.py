"""Run as a script by the Apprise sink: a request on each line of stdin, and 1 or 0 on a line of stdout.

Apprise has no limit on a whole delivery, and only a process can be ended wherever it waits.
"""

import json
import logging
import os
import signal
import sys


def main() -> None:
    import apprise

    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a service prints is no answer
    logging.disable()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    service = apprise.Apprise()
    for line in sys.stdin:
        address, timeout_s, message = json.loads(line)
        if not len(service):
            service.add(address)
        # It ends itself, so the limit holds even if the daemon has been killed.
        signal.setitimer(signal.ITIMER_REAL, timeout_s)
        is_delivered = service.notify(**message)
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(int(bool(is_delivered)), file=answers, flush=True)


if __name__ == "__main__":
    main()
