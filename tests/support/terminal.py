"""Drives a program in tmux, as a user would."""

from __future__ import annotations

import itertools
import os
import re
import select
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path


def wait_until(condition: Callable[[], object], seconds: float = 30) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


class Terminal:
    """When the program ends, the screen shows its status and whether it put the terminal's modes back."""

    numbers = itertools.count()

    def __init__(self, folder: Path, env: Mapping[str, str], command: list[str], size: tuple[int, int] = (80, 24)) -> None:
        # A server that was told to end still takes connections for a moment, so no socket is used twice.
        number = next(self.numbers)
        self.socket, self.env, self.pid_file = folder / f"tmux-{number}", env, folder / f"pid-{number}"
        program = shlex.join(["sh", "-c", f'echo $$ > {self.pid_file.name}; exec "$@"', "sh", *command])
        script = (f'export TERM=screen; trap : INT; ulimit -c 0; before=$(stty -g); {program}; echo "status=$?"; '
                  '[ "$(stty -g)" = "$before" ] && echo modes restored; exec sleep 600')
        self.tmux("-u", "-f", "/dev/null", "new-session", "-d", "-x", size[0], "-y", size[1], "-c", folder, "sh", "-c", script)

    def tmux(self, *arguments: object) -> str:
        command = ["tmux", "-S", str(self.socket), *map(str, arguments)]
        return subprocess.run(command, env=self.env, stdout=subprocess.PIPE, check=True).stdout.decode()

    def close(self) -> None:
        """Hangs up, and waits until the program has let go of its store and its folder."""
        try:
            program = os.pidfd_open(self.pid)
        except ProcessLookupError:
            self.tmux("kill-server")
            return
        with open(program) as ending:
            self.tmux("kill-server")
            if not select.select([ending], [], [], 60)[0]:
                raise AssertionError("the program outlived its terminal")

    @property
    def pid(self) -> int:
        wait_until(lambda: self.pid_file.exists() and self.pid_file.read_text())
        return int(self.pid_file.read_text())

    def press(self, *keys: str) -> None:
        for key in keys:
            self.tmux("send-keys", key)
            if key == "Escape":
                time.sleep(0.15)  # or the next key would be taken for the rest of an escape sequence

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", text)

    def click(self, text: str) -> None:
        lines = self.expect(re.escape(text)).split("\n")
        y = next(y for y, line in enumerate(lines) if text in line)
        place = chr(33 + lines[y].index(text)) + chr(33 + y)
        self.type(f"\x1b[M {place}\x1b[M#{place}")  # press and release, as TERM=screen reports them

    def screen(self, colours: bool = False) -> str:
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def expect(self, pattern: str, present: bool = True) -> str:
        """Waits until the screen matches, or no longer does, and returns it."""
        screens: list[str] = []

        def settled() -> bool:
            screens.append(self.screen())
            return bool(re.search(pattern, screens[-1], re.M)) == present and screens[-2:-1] == screens[-1:]

        if not wait_until(settled):
            raise AssertionError(f"{pattern!r} is {'not' if present else 'still'} on the screen:\n{screens[-1]}")
        return screens[-1]
