"""Times the views of call paths on the capture of make_stacks.py, and prints each result with its target."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from bench.bench import MEBIBYTES, PROGRAM, SLOW_RUNS, median, run, show

TIMES_PROFILE = 2
# Without the inclusive share, profile reads no stacks: the harder one to keep up with.
PLAIN_PROFILE = ("--columns", "symbol,dso,samples,weight,percent")
QUESTIONS = {"profile": (), "profile by inclusive share": ("--sort", "inclusive_percent"), "functions": ("--view", "functions"),
             "callers": ("--view", "callers", "--symbol", "function_0"), "callees": ("--view", "callees", "--symbol", "function_4999"),
             "profile under a function": ("--filter", "under=function_7"), "stacks": ("--view", "stacks"),
             "folded": ("--view", "stacks", "--format", "folded")}


def main() -> None:
    capture = Path(sys.argv[1])
    with tempfile.TemporaryDirectory(dir=Path(PROGRAM).parent) as folder:
        reading = [str(capture), "--store", f"{folder}/bench.spescope", "--symfs", str(capture.parent)]
        print(f"{capture}: medians of {SLOW_RUNS} runs")
        result = run([PROGRAM, "import", *reading])
        show("import", result, f"(target {MEBIBYTES} MiB)", result.mebibytes <= MEBIBYTES)
        plain = median(lambda: run([PROGRAM, "report", *reading, *PLAIN_PROFILE]), SLOW_RUNS)
        show("profile, own shares only", plain)
        for name, arguments in QUESTIONS.items():
            result = median(lambda: run([PROGRAM, "report", *reading, *arguments]), SLOW_RUNS)
            ratio, has_target = result.seconds / plain.seconds, name == "callers"
            show(name, result, f"{ratio:6.1f} times as long" + f" (target {TIMES_PROFILE})" * has_target,
                 result.mebibytes <= MEBIBYTES and (ratio <= TIMES_PROFILE or not has_target))


if __name__ == "__main__":
    main()
