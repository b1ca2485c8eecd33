"""Password guessing, as far as flows show it."""

from streamdet_plugins.behaviours.flow.base import A_FEW, BY_BOTH, FlowBehaviour


class LoginAttempts(FlowBehaviour):
    """Connections to one host on a port that takes logins."""

    name, reported_as, theme, concern = "login_attempts", "password_guessing", "login", 1.5
    stage, technique = "discovery", "T1110"
    tolerated, resolution, scope = A_FEW, 0.25, BY_BOTH
    says = "{who} may be guessing passwords: {value} connection{s} to {dst} {on_port} {when}"
