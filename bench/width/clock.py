"""Times a call, an operation of the C++ driver or a command."""

import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .row import Call, Words

_MOST_CALLS = 200


def _processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@dataclass(frozen=True)
class Clock:
    """Each time is in seconds, and the shortest of the calls that start within `seconds`."""

    seconds: float
    processor: bool
    """Counts processor time, which other work on the machine disturbs less than the wall clock."""
    output: Path
    """Where commands print."""

    def call(self, run: Call) -> float:
        """The first call finds memory cold, so only a slow one is not repeated."""
        now = _processor_time if self.processor else time.perf_counter
        times: list[float] = []
        while len(times) < _MOST_CALLS and sum(times) < self.seconds * (
            10 if len(times) < 2 else 1
        ):
            started = now()
            run()
            times.append(now() - started)
        return min(times)

    def command(self, words: Words) -> float:
        """The whole process, start-up included."""
        return self.call(lambda: self._run(words))

    def driver(self, program: Path, words: Words) -> float:
        """The library call alone, as the driver reports it."""
        self._run([program, "processor" if self.processor else "wall", self.seconds, *words])
        return float(self.output.read_text())

    def _run(self, words: Words) -> None:
        with self.output.open("wb") as output:
            done = subprocess.run(
                [str(word) for word in words], stdout=output, stderr=subprocess.PIPE, check=False
            )
        if done.returncode:
            raise RuntimeError(done.stderr.decode(errors="replace").strip())
