"""What the sensors' verdicts share."""

import streamdet

KNOCK_PRIOR = 0.1
"""For what the Internet tries on everyone. It only adds to what else the visitor does."""


class Verdict(streamdet.Sign):
    """However many rules one exchange sets off, they count once."""

    reported_as = theme = "sensor_verdict"
