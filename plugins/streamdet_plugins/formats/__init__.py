"""Built-in formats."""

import streamdet


@streamdet.hookimpl
def streamdet_formats() -> list[type[streamdet.Format]]:
    # Not above: message parsers use parts of this package, and syslog uses theirs.
    from streamdet_plugins.formats.access import Access
    from streamdet_plugins.formats.argus import Argus
    from streamdet_plugins.formats.csv import Csv
    from streamdet_plugins.formats.journal import Journal
    from streamdet_plugins.formats.json_logs import AdGuard, Cowrie, Ulogd
    from streamdet_plugins.formats.jsonl import JsonLines
    from streamdet_plugins.formats.suricata import Eve
    from streamdet_plugins.formats.syslog import Syslog
    from streamdet_plugins.formats.vpc import Vpc
    from streamdet_plugins.formats.w3c import W3c
    from streamdet_plugins.formats.windows import Windows
    from streamdet_plugins.formats.zeek.json import ZeekJson
    from streamdet_plugins.formats.zeek.tsv import ZeekTsv

    return [
        ZeekTsv,
        ZeekJson,
        Argus,
        Eve,
        Journal,
        Windows,
        AdGuard,
        Cowrie,
        Ulogd,
        Vpc,
        W3c,
        Access,
        Syslog,
        Csv,
        JsonLines,
    ]
