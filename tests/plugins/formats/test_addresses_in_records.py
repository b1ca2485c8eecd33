from support.engine import batches_of


def test_an_address_that_looks_like_grouped_thousands_stays_text():
    (batch,) = batches_of("ts,src,dst,bytes\n1772445601,192.168.100.103,91.212.135.158,5\n")
    assert batch.record(0) == {
        "ts": 1772445601,
        "src": "192.168.100.103",
        "dst": "91.212.135.158",
        "bytes": 5,
    }
