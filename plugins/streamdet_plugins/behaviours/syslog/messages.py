"""New kinds of message, and floods of one kind."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.syslog.templates import Templates
from streamdet_plugins.behaviours.volume import Volume


class MessageTemplates(streamdet.Tracker[tuple[np.ndarray, np.ndarray]]):
    """A key for each message's template, and where there is one: logins are counted otherwise."""

    name = "message_templates"
    templates = Templates()

    def measure(self, records: streamdet.Records) -> tuple[np.ndarray, np.ndarray]:
        mask = records.text("login") == ""
        other, numbers = mask.to_numpy(), np.zeros(len(records), np.int64)
        if other.any():
            programs, messages = (records.text(name).filter(mask) for name in ("program", "message"))
            numbers[other] = self.templates.numbers(programs, messages, records.clock[other])
        return records.key(numbers, numbers), other


class MessageNovelty(streamdet.Behaviour):
    """A kind of message that no host has logged before, where the kinds had settled."""

    name, kinds = "message_novelty", ("syslog",)
    reported_as, theme, tolerated, scope = "new_message", "new", 100, ("program",)
    says = '{who} logged a new kind of message (only about 1 in {value} is new): "{program}: {message}"'
    usually = ""
    templates = streamdet.Novelty("7d", 1 << 14)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return self.templates.of(records, *records.tracked(MessageTemplates))


class SimilarMessages(Volume):
    """Messages of one template from one host."""

    name, kinds, reported_as = "similar_messages", ("syslog",), "burst"
    tolerated, resolution, scope = 50, 1.0, ("program",)
    says = '{who} logged {value} messages {when} like "{program}: {message}"'
    messages = streamdet.Tally("10m")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        template, other = records.tracked(MessageTemplates)
        return self.messages.add(records, records.key("entity", template), other).where(other)
