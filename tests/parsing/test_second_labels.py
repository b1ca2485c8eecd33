import pytest


@pytest.fixture
def inspect(cli, tmp_path, caplog):
    def features_and_notes(header, *flags, cell="1"):
        rows = (",".join([str(n), *[cell] * header.count(",")]) for n in range(20))
        (path := tmp_path / "table.csv").write_text("\n".join([header, *rows, ""]))
        caplog.clear()
        result = cli("inspect", path, "--json", *flags)
        assert result.status == 0, result.err
        return str([one["features"] for one in result.rows[0]["kinds"].values()]), caplog.text

    return features_and_notes


@pytest.mark.parametrize("name", ["target", "y", "Category", "Sub_Cat"])
def test_a_column_like_a_label_is_left_out_only_beside_a_label_and_either_way_that_is_said(inspect, name):
    features, notes = inspect(f"size,{name},answer", "--label", "answer")
    assert features == inspect("size,answer", "--label", "answer")[0]
    assert f'"{name}" looks like a label' in notes
    features, notes = inspect(f"size,{name}")
    assert f"'{name}" in features
    assert f'"{name}" is a feature' in notes


@pytest.mark.parametrize("name", ["y", "type"])
def test_a_column_that_is_seldom_a_label_stays_and_that_is_said(inspect, name):
    features, notes = inspect(f"x,{name},answer", "--label", "answer")
    assert f"'{name}" in features
    assert f'"{name}" is a feature' in notes


def test_a_target_that_is_an_address_stays(inspect):
    features, notes = inspect("size,peer,target,answer", "--label", "answer", cell="10.0.0.1")
    assert "target_rarity" in features
    assert '"target"' not in notes


def test_history_with_a_second_label_trains_a_log_without_it(cli, tmp_path):
    rows = [(n % 97, int(n % 97 > 90)) for n in range(600)]
    (history := tmp_path / "a.csv").write_text("size,y,answer\n" + "".join(f"{a},{b},{b}\n" for a, b in rows))
    (live := tmp_path / "b.csv").write_text("size\n" + "".join(f"{a}\n" for a, _ in rows))
    result = cli("score", live, "--train", history, "--label", "answer", "--positive", "1", "--format", "csv")
    assert "mfl" in result.rows[-1]["detectors"]
