from streamdet._cli import state_flags as flags
from streamdet._cli.flags import AsJson


def status(state: flags.State = None, as_json: AsJson = False, config: flags.ConfigFile = None) -> None:
    """Show sources, lag, counts, models and the budget."""
    from streamdet._views.terminal.status import show_status

    show_status(flags.directory(state, config), as_json=as_json)
