"""Built-in sources."""

import streamdet
from streamdet_plugins.kafka.source import KafkaSource
from streamdet_plugins.sources.files.source import FileSource
from streamdet_plugins.sources.sockets.connections import TcpSource, UnixSource
from streamdet_plugins.sources.sockets.datagrams import UdpSource, UnixgramSource
from streamdet_plugins.sources.stdin import StdinSource


@streamdet.hookimpl
def streamdet_sources() -> list[type[streamdet.Source]]:
    return [FileSource, StdinSource, TcpSource, UdpSource, UnixSource, UnixgramSource, KafkaSource]
