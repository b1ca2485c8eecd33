"""The job's three stages, without a JVM."""

import copy
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

from streamdet import UsageError
from streamdet._commands import synthetic
from streamdet._state.mutes import Mute, Rule
from streamdet.spark._progress import Progress
from support.engine import replay
from support.spark import ATTACKERS, PLUGIN, Stages, hourly_logs, job_of, routed

pytest.importorskip("pyarrow")

CASES = sorted((Path(__file__).parents[1] / "cases").iterdir())


@pytest.fixture(scope="module")
def logs():
    return hourly_logs()


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("streamdet.spark._router._PIECE_BYTES_PER_SHARD", 1)


def records_of(batches):
    return [(int(batch.lines[at]), batch.record(at)) for batch in batches for at in range(len(batch))]


def chunks_in(messages):
    return [item for item in messages if not isinstance(item, Progress)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("rows_per_batch", [1, 500])
def test_every_record_of_an_awkward_log_reaches_one_shard_whole(case, rows_per_batch, small_pieces):
    job, data = job_of(shards=3), case.read_bytes()
    decoder = job.decoder("log")
    whole = decoder.feed(data)
    whole.extend(decoder.finish())

    *chunks, progress = routed(job, "log", data, rows_per_batch=rows_per_batch)

    split = [record for chunk in chunks for record in records_of(chunk.batches(job))]
    assert split
    assert sorted(split, key=lambda pair: pair[0]) == sorted(
        records_of(whole.batches), key=lambda pair: pair[0]
    )
    assert (progress.good, progress.rejected.total()) == (len(split), len(whole.rejections))


def test_an_entity_stays_on_one_shard_and_every_shard_gets_some(logs, small_pieces):
    job, shards_of = job_of(shards=4), defaultdict(set)
    for chunk in chunks_in(routed(job, "a", logs[0]) + routed(job, "b", logs[1])):
        for batch in chunk.batches(job):
            for entity in batch.fields["entity"]:
                shards_of[entity].add(chunk.shard)
    assert all(len(shards) == 1 for shards in shards_of.values())
    assert set.union(*shards_of.values()) == {0, 1, 2, 3}


def test_the_shard_of_an_entity_never_changes_between_releases():
    job = job_of(shards=4096, entity="who")
    (chunk,) = chunks_in(routed(job, "log", '{"who": "192.0.2.15", "size": 1}\n' * 3))
    assert chunk.shard == 2974


def test_one_shard_raises_the_very_alerts_of_an_unbroken_engine(logs, small_pieces):
    unbroken = replay("".join(logs)).alerts
    assert {alert.entity for alert in unbroken} >= ATTACKERS
    assert Stages(job_of()).alerts_file_by_file(logs) == unbroken


def test_files_of_one_micro_batch_are_scored_in_the_order_of_their_events(logs):
    assert Stages(job_of()).alerts(logs[1], logs[0]) == Stages(job_of()).alerts(logs[0], logs[1]) != []


def test_four_shards_find_every_attacker_and_count_every_record(logs):
    outcomes, progress = Stages(job_of(shards=4)).micro_batch(*logs)
    assert {alert.entity for outcome in outcomes for alert in outcome.alerts} >= ATTACKERS
    records = sum(not line.startswith("#") for text in logs for line in text.splitlines())
    assert (
        progress.good
        == sum(shard["kinds"]["flow"]["records"] for shard in progress.shards.values())
        == records
    )
    assert sum(count for _, count, _ in progress.minutes) == records


def test_a_micro_batch_that_runs_again_gives_the_same_alerts_and_state(logs):
    first = Stages(job_of(shards=2))
    first.alerts(logs[0])
    again = copy.deepcopy(first)
    assert first.alerts(logs[1]) == again.alerts(logs[1]) != []
    assert first.states == again.states


def test_shards_share_one_budget(logs):
    flows = synthetic.ordinary(hours=1, hosts=15, start=synthetic.START + 3600)
    flows += [
        synthetic.Flow(
            synthetic.START + 4000 + 150 * n, f"10.0.2.{n}", f"203.0.113.{n}", 443, 60, 2 * 10**9, 10**9
        )
        for n in range(1, 17)
    ]
    stages = Stages(job_of(shards=4, budget="2/day"))
    stages.alerts(logs[0])
    assert [alert.behaviour for alert in stages.alerts(synthetic.zeek_log(flows))] == ["upload"] * 2


def test_history_is_learned_from_and_raises_nothing(logs):
    stages = Stages(job_of())
    assert stages.alerts(logs[0], logs[1], is_history=True) == []
    assert synthetic.GUESSER in {alert.entity for alert in stages.alerts(logs[2])}


def test_a_mute_holds_back_alerts_from_any_shard(logs):
    mute = Mute(1, Rule(entity=synthetic.SCANNER), "", 0, None)
    outcomes, _ = Stages(replace(job_of(shards=2), mutes=[mute])).micro_batch(*logs[:3])
    assert {alert.entity for outcome in outcomes for alert in outcome.alerts} == {synthetic.GUESSER}


def test_an_ok_verdict_reaches_the_shards(logs):
    outcomes, _ = Stages(job_of(shards=2)).micro_batch(*logs[:2])
    seen = [one for outcome in outcomes for one in outcome.updates]
    verdict = (seen[0].incident, False, json.loads(json.dumps([one.example for one in seen])))
    assert Stages(replace(job_of(shards=2), verdicts=[verdict])).alerts(*logs[:2]) == []


def test_executors_need_neither_the_plugin_file_nor_the_training_file(logs, scan_log, tmp_path):
    (plugin := tmp_path / "spikes.py").write_text(PLUGIN)
    (history := tmp_path / "history.log").write_text(scan_log.read_text())
    training = {"train": str(history), "label": "label", "positive": "scan"}
    job = job_of(shards=2, plugin=str(plugin), detectors={"spikes": {"gain": 2}}, **training)
    plugin.unlink()
    history.unlink()
    assert {"spikes", "mfl"} <= Stages(job).alerts(*logs[:2])[0].detectors.keys()


def test_a_plugin_that_an_executor_lacks_is_named():
    job = replace(job_of(), plugin_settings={"detector": ["acme"]})
    with pytest.raises(UsageError, match=r"on an executor: .*acme.* on every worker"):
        job.engine()


def test_rows_without_their_header_are_read_with_the_one_given(logs):
    header = synthetic.zeek_header()
    rows = [text.removeprefix(header) for text in logs[:2]]
    given = Stages(job_of(header, shards=2)).alerts(*rows)
    assert given == Stages(job_of(shards=2)).alerts(*logs[:2]) != []


def test_a_file_that_is_no_log_costs_only_itself(logs):
    outcomes, progress = Stages(job_of()).micro_batch(logs[0], b"\x89PNG\r\n\x1a\n\0\0\0\xff", logs[1])
    assert [alert.entity for outcome in outcomes for alert in outcome.alerts][:1] == [synthetic.SCANNER]
    assert progress.rejected.keys() == {"unusable_stream"}
    assert "file1" in progress.warnings[0]


def test_state_from_another_shard_count_or_a_newer_release_is_refused(logs):
    stages = Stages(job_of(shards=2))
    stages.alerts(logs[0])
    stages.job = job_of(shards=3)
    with pytest.raises(UsageError, match="a shard count of 2, not 3"):
        stages.alerts(logs[1])
    with pytest.raises(UsageError, match="newer streamdet"):
        stages.job.stamp('{"version": 3, "shards": 3}')
