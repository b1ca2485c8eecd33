"""Mistakes that are reported before a JVM starts, and how Spark's own failures are worded."""

import sys

import pytest

from streamdet import UsageError
from streamdet.spark import detect
from streamdet.spark._launch import cause_in, flattened


def test_without_the_extra_the_message_gives_the_install_command(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    result = cli("watch", tmp_path, "--spark", "local[2]")
    assert (result.status, "pip install 'streamdet[spark]'" in result.err) == (2, True)
    with pytest.raises(UsageError, match=r"pip install 'streamdet\[spark\]'"):
        detect(None)


@pytest.mark.parametrize("variable", ["PATH", "JAVA_HOME"])
def test_without_java_the_message_gives_the_install_command(cli, monkeypatch, tmp_path, variable):
    pytest.importorskip("pyspark")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    result = cli("watch", tmp_path, "--spark", "local[2]")
    assert result.status == 2
    assert variable in result.err
    assert "apt install default-jre-headless" in result.err


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["logs", "--shards", "2"], "--shards needs --spark"),
        (["--spark", "local"], "one directory or glob"),
        (["logs", "logs", "--spark", "local"], "one directory or glob"),
        (["nothing", "--spark", "local"], "nothing is not a directory"),
        (["logs", "--spark", "local", "--state", "logs/state"], "--state is inside logs"),
        (["logs", "--spark", "local", "--metrics", "127.0.0.1:0"], "--metrics does not work"),
        (["logs", "--spark", "local", "--sink", "blocklist:list"], "a blocklist does not work"),
    ],
)
def test_what_spark_cannot_do_is_refused(cli, monkeypatch, tmp_path, arguments, advice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    result = cli("watch", *arguments)
    assert result.status == 2
    assert advice in result.err


@pytest.mark.parametrize(("settings", "advice"), [({"sink": "-"}, "takes no sink"), ({"buget": 1}, "budget")])
def test_detect_refuses_a_setting_that_it_would_ignore(settings, advice):
    pytest.importorskip("pyspark")
    with pytest.raises(UsageError, match=advice):
        detect(None, **settings)


def test_a_stack_trace_becomes_its_cause():
    java = (
        "org.apache.spark.SparkException: Job aborted\n\tat a.b\nCaused by: java.io.IOException: Disk full\n"
    )
    assert cause_in(java) == "Disk full"
    assert cause_in(f"streamdet.UsageError: ours\n{java}") == "ours"
    assert "Java 17" in cause_in("java.lang.UnsupportedClassVersionError: class file version 61.0")


def test_spark_properties_may_be_written_with_or_without_quotes():
    table = {"spark": {"ui": {"enabled": True}}, "spark.executor.cores": 2}
    assert flattened(table) == {"spark.ui.enabled": "true", "spark.executor.cores": "2"}
