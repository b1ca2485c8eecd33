import pytest

from streamdet_plugins.sources.files.follower import Follower
from streamdet_plugins.sources.files.source import FileSource

SPECS = ["logs/current/conn.log", "logs/current", "logs/current/*.log", "logs/*/conn.log", "logs"]


@pytest.fixture
def link(tmp_path):
    (tmp_path / "logs").mkdir()
    (link := tmp_path / "logs/current").symlink_to(tmp_path / "spool")
    return link


@pytest.mark.parametrize("spec", SPECS)
def test_a_dangling_link_is_named_by_scan_and_at_the_start_of_watch(cli, tmp_path, link, spec, caplog):
    said = f"{link} is a dangling link: its target {tmp_path}/spool does not exist"
    source = FileSource(str(tmp_path / spec), follow=True)
    source.open()
    source.close()
    assert said in caplog.text
    result = cli("scan", tmp_path / spec)
    assert (result.status, said in result.err) == (2, True)


def test_scan_names_a_dangling_link_among_good_files(cli, link):
    link.with_name("a.csv").write_text("a,b\n1,2\n3,4\n")
    result = cli("scan", link.parent)
    assert (result.status, "current is a dangling link" in result.err) == (0, True)


@pytest.mark.parametrize("spec", SPECS)
def test_a_link_that_comes_to_dangle_is_named_once_unless_it_is_soon_mended(tmp_path, link, spec, caplog):
    (spool := tmp_path / "spool").mkdir()
    now = 0
    follower = Follower(str(tmp_path / spec), FileSource.Options(rotate_wait_s=30), lambda: now)
    follower.start(from_start=True)
    for seconds_gone, warnings in [(20, 0), (90, 1), (90, 2)]:
        for change, seconds in [(spool.rmdir, seconds_gone), (spool.mkdir, 20)]:
            change()
            for _ in range(seconds // 10):
                now += 10
                follower.step()
        assert caplog.text.count("dangling link") == warnings
