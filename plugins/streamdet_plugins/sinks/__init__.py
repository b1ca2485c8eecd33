"""Built-in sinks. Each imports its library when it is used, so that listing them is quick."""

import streamdet
from streamdet_plugins.sinks.alertmanager import Alertmanager
from streamdet_plugins.sinks.blocklist.sink import Blocklist
from streamdet_plugins.sinks.command import Exec
from streamdet_plugins.sinks.file import FileSink
from streamdet_plugins.sinks.notify import Apprise
from streamdet_plugins.sinks.slack import Slack
from streamdet_plugins.sinks.stdout import StdoutSink
from streamdet_plugins.sinks.syslog import Syslog
from streamdet_plugins.sinks.webhook import Webhook


@streamdet.hookimpl
def streamdet_sinks() -> list[type[streamdet.Sink]]:
    from streamdet_plugins.kafka.sink import KafkaSink  # here, as it imports this package's encodings

    return [StdoutSink, FileSink, Webhook, Slack, Alertmanager, Syslog, KafkaSink, Apprise, Exec, Blocklist]
