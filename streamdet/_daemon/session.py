"""What every command starts from, and the loop that feeds the engine."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamdet._daemon.config.load import load_config
from streamdet._daemon.config.schema import Config
from streamdet._daemon.console import Console
from streamdet._daemon.first_run import FirstRun
from streamdet._daemon.fit_threads import FitThreads
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.input.piece import Piece
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.process import give_back_memory
from streamdet._daemon.training import train
from streamdet._text.amounts import counted
from streamdet.methods._compiled import Kernel

if TYPE_CHECKING:
    from streamdet._daemon.hosts.naming import Naming
    from streamdet._engine.engine import Engine, Outcome

log = logging.getLogger("streamdet")

_LIVE_PATIENCE_S = 0.2
_BURST_RECORDS = 100_000
_PREPARING = "preparing the detectors"


@dataclass(frozen=True)
class Session:
    config: Config
    registry: Registry
    console: Console
    config_file: Path | None = None
    refits: FitThreads = field(default_factory=FitThreads)

    @classmethod
    def start(
        cls, flags: Mapping[str, Any], file: Path | None = None, assignments: Sequence[str] = ()
    ) -> Session:
        console = Console.attach()
        Kernel.on_miss = FirstRun(console).compiling
        registry = Registry.installed()
        config = load_config(registry, file, flags, assignments)
        if config.quiet:
            console.be_quiet()
        return cls(config, registry, console, file)

    def intake(
        self, specs: Sequence[str], *, follow: bool = False, from_start: bool = True, merge: bool = False
    ) -> Intake:
        return Intake(specs, self.config, self.registry, follow=follow, from_start=from_start, merge=merge)

    def engine(self, *, leaders: int = 0, offences: bool = False) -> Engine:
        """A new engine, trained on any `--train` history."""
        plugins = self.config.plugins(self.registry)
        with self.console.showing(_PREPARING):
            # Imported late, so that bad input is reported, and good input parsed, in the meantime.
            from streamdet._engine.engine import Engine

            settings = replace(self.config.settings(), leaders=leaders, offences=offences)
            engine = Engine(settings, plugins, submit=self.refits.submit)
            if self.config.train:
                train(engine, self.config, self.registry)
        return engine

    @cached_property
    def naming(self) -> Naming:
        from streamdet._daemon.hosts.naming import Naming

        return Naming(self.config)

    def outcomes(
        self, intake: Intake, engine: Engine, *, progress: bool = True
    ) -> Iterator[tuple[Piece, Outcome | None]]:
        """Scores all that comes in. While nothing does, yields several times a second with no outcome."""
        meter, naming, burst = _Meter(self.console), self.naming, 0
        try:
            for piece in intake:
                if not piece.batches:
                    if intake.follows:
                        self.console.status("")
                    if burst >= _BURST_RECORDS and not (piece.backlog or piece.updates):
                        give_back_memory()
                        burst = 0
                    yield piece, None
                    continue
                burst += sum(map(len, piece.batches))
                is_live = intake.follows and not piece.backlog
                engine.patience_s = _LIVE_PATIENCE_S if is_live else None
                meter.show(piece, visible=progress and not is_live)
                yield (
                    piece,
                    naming.of_outcome(piece.batches, engine.process(piece.batches, quiet=piece.history)),
                )
        finally:
            self.console.status("")


class _Meter:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._records = 0
        self._began = time.monotonic()

    def show(self, piece: Piece, *, visible: bool) -> None:
        """Called before the piece is scored."""
        if not visible:
            text = ""
        elif not self._records:
            text = _PREPARING
        else:
            share = "" if piece.progress is None else f"{piece.progress:.0%}, "
            rate = self._records / (time.monotonic() - self._began)
            text = f"{share}{counted(self._records, 'record')}, {rate:,.0f} a second"
        self._console.status(text)
        self._records += sum(map(len, piece.batches))


def sum_up(intake: Intake, engine: Engine, result: str = "") -> None:
    """The last words of a run."""
    for kind, (seen, needed) in engine.warm_up().items():
        if not seen:  # only history makes a lane without records
            log.warning(
                "--train holds %s records, but the input had none; a table must have the same columns.", kind
            )
        elif seen <= needed:
            has_signs = engine.status()["kinds"][kind]["signs"]
            log.log(
                logging.INFO if has_signs else logging.WARNING,
                "%s records: none was scored%s; warm-up takes %d and there were %d.",
                *(kind, " by the detectors, only read for signs" if has_signs else "", needed, seen),
            )
    if held := engine.held_back():
        hint = "raise --budget to hear of more, or list them with --state and `streamdet incidents --held`"
        log.info("the budget held back %s; %s.", counted(held, "lesser incident"), hint)
    line_counts = intake.line_counts
    rejected = f"{counted(line_counts.rejected, 'line')} rejected" if line_counts.rejected else ""
    log.info("%s", ", ".join(filter(None, [f"read {counted(line_counts.good, 'record')}", rejected, result])))
