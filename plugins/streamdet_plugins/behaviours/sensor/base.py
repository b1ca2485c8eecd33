"""What the sensors' verdicts share."""

import streamdet

ENOUGH = 3e-5
"""The prior of what alerts alone. It clears the bar, which rises as the day's budget is spent."""
KNOCK_PRIOR = 0.1
"""For what the Internet tries on everyone. It only adds to what else the visitor does."""


class Verdict(streamdet.Sign):
    """However many rules one exchange sets off, they count once."""

    reported_as = theme = "sensor_verdict"
