import re
import subprocess
import sys
import tomllib
from ipaddress import ip_network
from pathlib import Path

import pytest

from streamdet import UsageError
from streamdet._daemon.config.load import load_config
from streamdet._daemon.config.schema import Config
from streamdet._engine.settings import Settings, Span

SHIPPED = Path(__file__).parents[3] / "conf/streamdet.toml"


@pytest.fixture
def load(tmp_path, registry, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load_text(text="", *assignments, **flags):
        Path("a.toml").write_text(text)
        return load_config(registry, Path("a.toml"), flags, assignments)

    return load_text


def test_the_shipped_config_holds_the_defaults(registry):
    config = load_config(registry, SHIPPED)
    assert config.settings() == Settings()
    assert config.model_copy(update={kind: {} for kind in registry.catalogues}) == Config()
    for kind, catalogue in registry.catalogues.items():
        for name, options in getattr(config, kind).items():
            assert dict(options) == dict(catalogue[name].Options()), f"{kind}.{name}"


def test_the_shipped_config_shows_every_key_and_its_examples_are_valid(registry, load):
    text = re.sub(r"(?m)^# (\w+ = )", r"\1", SHIPPED.read_text())
    values = tomllib.loads(text)
    assert set(values) == set(Config.model_fields)
    assert set(values["detectors"]) == set(Config().detector)
    for kind, catalogue in registry.catalogues.items():
        for name, table in values[kind].items():
            assert set(table) == set(catalogue[name].Options.model_fields), f"{kind}.{name}"
    assert load(text).threshold == 0.999


def test_flags_override_assignments_which_override_the_file(load):
    text = 'seed = 1\nfusion = "max"\nwindow = 500\n[detectors.ocsvm]\nnu = 0.3\nwidth = 2.0'
    config = load(text, "seed=2", "fusion=min", "detectors.ocsvm.nu=0.2", seed=3)
    assert (config.seed, config.fusion, config.window) == (3, "min", Span(500, "records"))
    assert (config.detectors["ocsvm"].nu, config.detectors["ocsvm"].width) == (0.2, 2.0)


def test_a_budget_flag_displaces_a_threshold_in_the_file(load):
    settings = load("threshold = 0.99", budget="2/hour").settings()
    assert (settings.threshold, settings.budget_per_day) == (None, 48)


def test_units_and_single_values_are_understood(load):
    settings = load('window = "1.5h"\nrefit_every = "10m"\nhome_net = "10.1.2.3/16"').settings()
    assert (settings.window, settings.refit_every) == (Span(5400, "seconds"), Span(600, "seconds"))
    assert settings.home_nets == (ip_network("10.1.0.0/16"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("widnow = 5", 'a.toml: widnow: there is no such key. Did you mean "window"?'),
        ('window = "6 fortnights"', "a.toml: window: '6 fortnights' should be a number of records"),
        ("window = 0", "a.toml: window: 0 should be"),
        ("window = true", "a.toml: window: True should be"),
        ('budget = "5/year"', "such as 10/day"),
        ("threshold = 99", "between 0 and 1"),
        ("threshold = nan", "between 0 and 1"),
        ('seed = "x"', "a.toml: seed: 'x' should be a valid integer."),
        ("ignore = 3", "a.toml: ignore: 3 should be a list."),
        ('home_net = ["10.0.0.0/99"]', "such as 10.0.0.0/8"),
        ('positive = "("', "valid regular expression"),
        ('fusion = "minav"', 'Did you mean "minavg"?'),
        ('format = "zeke"', 'a.toml: format: there is no format called "zeke"'),
        ('detector = ["ocsmv"]', 'Did you mean "ocsvm"?'),
        ("detector = []", "should not be empty"),
        ('detectors = ["ocsvm"]', 'Did you mean "detector"?'),
        ("[detectors.ocvsm]", "a.toml: detectors.ocvsm: there is no detector"),
        ("[detectors]\nocsvm = 1", "detectors.ocsvm.OPTION"),
        ("[detectors.ocsvm]\nmu = 1", 'a.toml: detectors.ocsvm.mu: "ocsvm" has no such option.'),
        ("[detectors.ocsvm]\nnu = 7", "a.toml: detectors.ocsvm.nu: 7 should be less than 1."),
        ('train = "a.log"', "--train needs --label"),
        ("version = 2\nnovelty = 1", "reads version 1, not 2"),
        ("window = 6h", "a.toml is not valid TOML"),
    ],
)
def test_a_mistake_names_its_place_and_the_fix(load, text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load(text)


@pytest.mark.parametrize(
    ("assignments", "flags", "message"),
    [
        ([], {"refit_every": "x"}, "--refit-every: 'x' should be"),
        ([], {"threshold": 0.9, "budget": "1/day"}, "give only one"),
        (["detectors.ocsvm.nu=big"], {}, "--set detectors.ocsvm.nu: 'big' should be a valid number."),
        (["detector.ocsvm.nu=1"], {}, "--set detector.ocsvm.nu: should be a list."),
        (["nu"], {}, "write KEY=VALUE"),
    ],
)
def test_a_mistake_on_the_command_line_names_its_flag(load, assignments, flags, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load("", *assignments, **flags)


def test_reading_a_config_loads_no_compiler():
    code = "import sys, streamdet._daemon.config.load; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0
