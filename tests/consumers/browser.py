"""Headless Chromium, driven by its DevTools protocol over a pair of pipes."""

from __future__ import annotations

import json
import os
import select
import subprocess
from pathlib import Path
from typing import Any

OPTIONS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync", "--window-size=1300,900", "--remote-debugging-pipe"]


class Browser:
    def __init__(self, folder: Path) -> None:
        options = [*OPTIONS, f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # It reads descriptor 3 and writes 4.
        self.process = subprocess.Popen(["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *options],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.calls = b"", 0
        self.session: dict[str, str] = {}
        self.events: list[Any] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Network", "Runtime", "Log":
            self.call(f"{domain}.enable")

    def close(self) -> None:
        """It ends when its pipe does."""
        self.process.communicate(timeout=60)

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 16) if select.select([self.process.stdout], [], [], 120)[0] else b""
            assert more, "the browser does not answer"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: object) -> Any:
        assert self.process.stdin
        self.calls += 1
        self.process.stdin.write(json.dumps({"id": self.calls, "method": method, "params": parameters, **self.session}).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, method: str) -> list[Any]:
        """The events of one kind since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path: Path) -> None:
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        """Of the elements that are shown."""
        found: list[str] = self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                                         ".filter(e => e.getClientRects().length).map(e => e.textContent)")
        return found

    def click(self, selector: str, text: str) -> None:
        """With the mouse, on the first such element that has this text."""
        x, y = self.evaluate(f"""{{
            const e = [...document.querySelectorAll({json.dumps(selector)})].find(e => e.textContent === {json.dumps(text)});
            e.scrollIntoView({{block: "center", inline: "center"}});
            const box = e.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2] }}""")
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
