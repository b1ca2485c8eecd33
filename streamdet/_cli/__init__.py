"""The command line: one file per command. Each imports its work only when it runs, so help is quick."""

import sys
from typing import Annotated, NoReturn

import typer

from streamdet._api.errors import UsageError
from streamdet._cli.completion import answer_shell, completion
from streamdet._cli.demo import demo
from streamdet._cli.evaluate import evaluate
from streamdet._cli.explain import explain
from streamdet._cli.feedback import feedback
from streamdet._cli.host import host
from streamdet._cli.incidents import incidents
from streamdet._cli.init import init
from streamdet._cli.inspect import inspect
from streamdet._cli.mute import mute
from streamdet._cli.plugins import plugins
from streamdet._cli.report import report
from streamdet._cli.scan import scan
from streamdet._cli.score import score
from streamdet._cli.serve import serve
from streamdet._cli.simulate import simulate
from streamdet._cli.status import status
from streamdet._cli.validate import validate
from streamdet._cli.watch import watch
from streamdet._daemon import process

app = typer.Typer(
    name="streamdet",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Start with `streamdet demo`, then `streamdet scan conn.log` or `streamdet watch conn.log`.",
)
for command in (watch, scan, score, inspect, demo, evaluate, simulate):
    app.command("eval" if command is evaluate else None)(command)
for command in (incidents, explain, host, feedback, mute, report, serve, status, init, validate, completion):
    app.command()(command)
app.add_typer(plugins)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool | None, typer.Option("--version", help="Print the version and exit.")] = None,
) -> None:
    """Tails network logs and says, in plain words, which host is behaving strangely."""
    if version:
        raise typer.Exit(_print_version())
    if context.invoked_subcommand is None:
        print(context.get_help(), file=sys.stderr)
        raise typer.Exit(2)


def main() -> NoReturn:
    process.prepare()
    process.leave(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    if arguments == ["--version"]:  # typer imports pydantic as soon as it has a value to convert
        return _print_version()
    command = typer.main.get_command(app)
    if (answered := answer_shell(command)) is not None:
        return answered
    try:
        # Not `app()`, which would turn a closed pipe into exit status 1.
        with command.make_context("streamdet", arguments) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as end:
        return end.exit_code
    except typer.TyperException as error:
        return _complain(error.format_message().replace(": Value error, ", ": "), error.exit_code)
    except UsageError as error:
        return _complain(str(error), 2)
    except process.Failure as error:
        return _complain(str(error), 1)
    except process.Stopped as stop:
        return stop.exit_status
    except BrokenPipeError:
        return 0
    except OSError as error:
        return _complain(": ".join(filter(None, [error.filename, error.strerror])) or str(error), 1)
    return 0


def _print_version() -> int:
    from importlib.metadata import version

    print(f"streamdet {version('streamdet')}")
    return 0


def _complain(message: str, status: int) -> int:
    from streamdet._text.escaping import printable

    print(f"streamdet: error: {printable(message)}", file=sys.stderr)
    return status
