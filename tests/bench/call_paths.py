"""Times the views of call paths on the capture of make_stacks.py, and prints each result with its target."""

from __future__ import annotations

from bench.capture import Capture
from bench.table import MEBIBYTES, show
from bench.timing import SLOW_RUNS, median

TIMES_PROFILE = 2
# Without the inclusive share, profile reads no stacks: the harder one to keep up with.
PLAIN_PROFILE = ("--columns", "symbol,dso,samples,weight,percent")
QUESTIONS = {"profile": (), "profile by inclusive share": ("--sort", "inclusive_percent"), "functions": ("--view", "functions"),
             "callers": ("--view", "callers", "--symbol", "function_0"), "callees": ("--view", "callees", "--symbol", "function_4999"),
             "profile under a function": ("--filter", "under=function_7"), "stacks": ("--view", "stacks"),
             "folded": ("--view", "stacks", "--format", "folded")}


def time_call_paths(capture: Capture) -> None:
    result = capture.first_open("import")
    show("import", result, f"(target {MEBIBYTES} MiB)", result.mebibytes <= MEBIBYTES)
    plain = median(capture.report(*PLAIN_PROFILE), SLOW_RUNS)
    show("profile, own shares only", plain)
    for name, arguments in QUESTIONS.items():
        result = median(capture.report(*arguments), SLOW_RUNS)
        ratio, has_target = result.seconds / plain.seconds, name == "callers"
        show(name, result, f"{ratio:7.2f} times as long" + f" (target {TIMES_PROFILE})" * has_target,
             result.mebibytes <= MEBIBYTES and (ratio <= TIMES_PROFILE or not has_target))
