"""The theme of sheer volume."""

import streamdet


class Volume(streamdet.Behaviour):
    """Being busy, downloading or using a rare port is what harmless hosts do on an unusual day."""

    theme, concern, alerts_alone = "volume", 0.4, False


class Busy(Volume):
    """How many records of a kind one entity has made lately."""

    reported_as, tolerated, resolution = "burst", 1, 2.0

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        return records.activity
