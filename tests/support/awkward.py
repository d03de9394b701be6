"""A synthetic capture whose names mean something in Markdown or HTML."""

from __future__ import annotations

from pathlib import Path

from support.ordinary import Event, SampleWriter, data_src
from support.perfdata import Task

JIT, PID, CALLCHAIN, USER_MARK = 0x10000, 7, 1 << 5, 2**64 - 512

# Each as the traced system has it, and as it must be shown.
NAMES = {name: name for name in [
    "<img src=x onerror=document.title='ran'>", "</script><script>document.title='ran'</script>", "</pre></td><!-- open",
    'a" onclick="b', "&amp; &#60;", "operator|", "a|b||c", "a\\|b\\\\|c\\", "`one` ``two``", "`" * 90 + " *x* @y",
    "[text](page.html) ![image](x.png)", "http://localhost/ www.localhost.test me@localhost.test", "@octocat @org/team",
    "#123 GH-45 deadbeef1", "$x^2$ $$y$$", "**bold** _em_ ~~gone~~ :smile:", "1. # - > [^1]", "naïve_名前"]}
NAMES |= {"bell\a\x1b[31m": r"bell\x07\x1b[31m", "tab\there": r"tab\x09here", "left\u202eright": r"left\xe2\x80\xaeright",
          "bad\udcff\udcc3(": r"bad\xff\xc3("}
THREAD, SHOWN_THREAD = "<i>\n@me|`", r"<i>\x0a@me|`"
EVENT = "<u>@ev|#1"


def write_awkward(path: Path, scale: int = 1) -> None:
    """Each function waits for DRAM, and is called by the first. Read it with --symfs and its folder."""
    text = "".join(f"{JIT + 16 * n:x} 10 {name}\n" for n, name in enumerate(NAMES))
    (path.parent / f"perf-{PID}.map").write_bytes(text.encode("utf-8", "surrogateescape"))
    task, source = Task(PID, PID), data_src("load", "hit loc_ram")
    with SampleWriter(path, [Event(EVENT, fields=CALLCHAIN)]) as out:
        out.name(task, THREAD)
        out.map(PID, JIT, 1 << 20, "//anon")
        for n in range(len(NAMES)):
            pc = JIT + 16 * n + 8
            for at in range(scale * (40 + n)):
                out.sample(task, at, pc, period=1000, address=0x900000 + 64 * at, latency=300, source=source,
                           words=[3, USER_MARK, pc, JIT + 8])
