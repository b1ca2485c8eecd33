"""What reading from Kafka costs: `python bench/kafka_source.py`.

Scans one synthetic log as a file, and as a topic of four partitions in librdkafka's mock cluster.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from confluent_kafka import Producer

from streamdet._commands import synthetic


def timed(*arguments: object) -> tuple[float, bytes]:
    began = time.perf_counter()
    command = [sys.executable, "-m", "streamdet", *map(str, arguments)]
    done = subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    flows = synthetic.ordinary(24, hosts=100) + synthetic.attacks()
    text = synthetic.zeek_log(flows)
    # Compressed, as the mock keeps only 5 MB of a partition.
    producer = Producer({"test.mock.num.brokers": 1, "compression.type": "zstd", "log_level": 0})
    (broker,) = producer.list_topics("logs", 10).brokers.values()
    for number, line in enumerate(text.splitlines(), 1):
        producer.produce("logs", line, partition=number % 4, timestamp=number)
        if not number % 20_000:
            producer.flush()
    producer.flush()
    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "conn.log")).write_text(text)
        specs = {"file": log, "topic": f"kafka://{broker.host}:{broker.port}/logs"}
        rounds = [{name: timed("scan", spec) for name, spec in specs.items()} for _ in range(runs)]
    print(f"scan of {len(flows):,} records, start-up included; medians of {runs} runs")
    for name in specs:
        seconds = median(one[name][0] for one in rounds)
        print(f"  {name:5} {seconds:5.1f} s, {len(flows) / seconds:,.0f} records a second")
    print("  the same output every time:", len({out for one in rounds for _, out in one.values()}) == 1)


if __name__ == "__main__":
    main()
