import sys

import pytest

from streamdet import UsageError
from streamdet._daemon.plugins.registry import Registry, accepting
from support.plugins import install_plugin

TEMPLATE = """
import streamdet

class Mine(streamdet.Detector):
    name = {name!r}
    fit = score = lambda self, rows: rows[:, 0]

@streamdet.hookimpl
def {hook}:
    return {returns}
"""


def plugin(name="mine", hook="streamdet_detectors()", returns="[Mine]"):
    return TEMPLATE.format(name=name, hook=hook, returns=returns)


@pytest.fixture
def load_with(tmp_path, monkeypatch):
    def load(**sources):
        for name, source in sources.items():
            install_plugin(tmp_path, name, source)
        monkeypatch.syspath_prepend(tmp_path)
        registry = Registry.installed()
        for name in sources:
            sys.modules.pop(name, None)
        return registry

    return load


def test_the_built_ins_load_without_trouble(registry):
    assert registry.problems == []
    assert all(registry.catalogues.values())


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import a_module_that_is_missing", "ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("", "no function marked"),
        (plugin(hook="streamdet_detector()"), 'Did you mean "streamdet_detectors"?'),
        (plugin(hook="streamdet_detectors(config)"), "takes arguments"),
        (plugin(name="ocsvm"), '"ocsvm" is taken by streamdet'),
        (plugin(name=None), "has no `name`"),
        (plugin(returns="[int]"), "not a subclass of streamdet.Detector"),
        (plugin(returns="1 / 0"), "ZeroDivisionError"),
    ],
    ids=["import", "exit", "no hook", "misspelt", "arguments", "clash", "nameless", "wrong class", "raises"],
)
def test_a_broken_plugin_is_named_and_the_rest_load(load_with, caplog, source, problem):
    registry = load_with(a_broken=source, z_sound=plugin(name="sound"))
    [message] = caplog.messages
    assert message.startswith("plugin a_broken 1.0: ")
    assert problem in message
    assert registry.detectors.origins["sound"] == "z_sound 1.0"
    assert registry.detectors["ocsvm"].__module__.startswith("streamdet_plugins.")


@pytest.mark.parametrize(
    ("spec", "name"),
    [("-", "stdin"), ("a*.log", "file"), ("unix:///a", "unix"), ("unixgram:///a", "unixgram")],
)
def test_a_spec_finds_its_source(registry, spec, name):
    assert accepting(registry.sources, spec).name == name


def test_an_unknown_scheme_is_refused_without_showing_its_secrets(registry):
    with pytest.raises(UsageError, match='no sink for "gopher:"') as refusal:
        accepting(registry.sinks, "gopher://user:secret@127.0.0.1/")
    assert "secret" not in str(refusal.value)
