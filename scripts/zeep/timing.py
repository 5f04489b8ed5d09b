"""Times toolkiln's compile and zeep's load of one WSDL, in pairs that cover the same span."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 21
# Like the benchmark, it prints the seconds from the file to the result, without freeing that.
LOAD = """
import pathlib, sys, time, peer
start = time.perf_counter()
client = peer.load(pathlib.Path(sys.argv[1]))
print(time.perf_counter() - start)
"""
SPANS = ("Process, start to exit", "File to result")


def timed(*command: str) -> tuple[float, bytes]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - start, done.stdout


def one_round(toolkiln: str, bench: str, wsdl: str) -> list[tuple[float, float]]:
    """Toolkiln's seconds and zeep's for each span. Every process is new, so both are cold."""
    inspect, _ = timed(toolkiln, "inspect", wsdl)
    _, compile_alone = timed(bench, "compile", wsdl)
    zeep, load_alone = timed(sys.executable, "-c", LOAD, wsdl)
    return [(inspect, zeep), (float(compile_alone), float(load_alone))]


def cell(seconds: list[float]) -> str:
    return f"{1000 * statistics.median(seconds):7.1f} ms ({1000 * min(seconds):5.1f})"


def main(toolkiln: str, bench: str, file: str) -> None:
    paths = [str(Path(path).resolve()) for path in (toolkiln, bench, file)]
    one_round(*paths)  # Warms the file cache.
    rounds = [one_round(*paths) for _ in range(ROUNDS)]
    print(f"{Path(file).name}: wall time, median (least) of {ROUNDS} alternating rounds")
    print(f"  {'':24}{'toolkiln':>18}{'zeep':>18}{'ratio':>16}")
    for at, span in enumerate(SPANS):
        ours, theirs = ([each[at][side] for each in rounds] for side in (0, 1))
        ratio = statistics.median(theirs) / statistics.median(ours)
        least = min(theirs) / min(ours)
        print(f"  {span:24}{cell(ours)}{cell(theirs)}{ratio:8.1f}x ({least:4.1f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
