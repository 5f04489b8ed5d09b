"""Times `toolkiln inspect` and zeep's loading of the same WSDL, each in a new process."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 5
LOAD = """
import pathlib, sys, time, peer
start = time.perf_counter()
peer.load(pathlib.Path(sys.argv[1]))
print(time.perf_counter() - start)
"""


def timed(*command: str, folder: Path | None = None) -> tuple[float, bytes]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - start, done.stdout


def one_round(toolkiln: str, wsdl: str) -> tuple[float, float, float]:
    ours, _ = timed(toolkiln, "inspect", wsdl)
    whole, load = timed(sys.executable, "-c", LOAD, wsdl, folder=Path(__file__).parent)
    return ours, float(load), whole


def main(toolkiln: str, file: str) -> None:
    wsdl = str(Path(file).resolve())
    one_round(toolkiln, wsdl)  # Warms the file cache.
    rounds = [one_round(toolkiln, wsdl) for _ in range(ROUNDS)]
    labels = ("toolkiln inspect", "zeep.Client alone", "zeep.Client with start and imports")
    print(f"{Path(file).name}: wall time, median of {ROUNDS} (least to most)")
    for label, seconds in zip(labels, zip(*rounds, strict=True), strict=True):
        ms = [1000 * each for each in seconds]
        print(f"  {label:36}{statistics.median(ms):6.0f} ms ({min(ms):.0f} to {max(ms):.0f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
