"""Counts a script's checks, and prints a line for each group of them."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

# A check's name, what was found and what was expected.
Check = tuple[str, object, object]
Checks = Iterator[Check]


@dataclass
class Tally:
    title: str
    same: Callable[[object, object], bool] = operator.eq
    passed: int = 0
    failed: int = 0

    def judge(self, heading: str, checks: Iterable[Check]) -> None:
        faults = []
        try:
            for name, found, expected in checks:
                if self.same(found, expected):
                    self.passed += 1
                else:
                    faults.append(f"{name}: expected {expected!r}, found {found!r}")
        except Exception as error:  # One broken group must not hide the others.
            faults.append(f"stopped by {type(error).__name__}: {error}")
        self.report(heading, faults)

    def report(self, heading: str, faults: list[str]) -> None:
        self.failed += len(faults)
        lines = [line for fault in faults for line in fault.splitlines()]
        print(f"{'FAIL' if faults else 'ok':4} {heading}", *lines, sep="\n       ", flush=True)

    def finish(self) -> int:
        """Prints the totals, and gives the exit code."""
        print(f"{self.title}: {self.passed} passed, {self.failed} failed")
        return 1 if self.failed or not self.passed else 0
