"""A Linux guest under QEMU, in which recording is tested against simulated trace PMUs.

    with Guest(["build/spescope", "tmux"]) as guest:
        status, out, err = guest.run("insmod /spe.ko masks='0-1;2' && spescope record -o a.data -- true")
        recording = guest.fetch("/tmp/a.data")

The parameters of /spe.ko are listed in module/main.c, and those of /replay.ko in module/replay_main.c.
In a script, `as-user COMMAND...` drops root's rights.
"""

import os
import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from guest.initramfs import find_program, program_files, shared_libraries, write_initramfs

BOOT_SECONDS = 120
TRANSFER_SECONDS = 60
# How long after a script's own time limit a silent guest counts as hung.
GRACE_SECONDS = 15

# glibc loads this by itself to end a thread, so no program names it.
UNWINDER = "libgcc_s.so.1"

# Together with -no-reboot, any crash ends QEMU.
KERNEL_OPTIONS = "loglevel=5 oops=panic panic=-1"

X86_OPTIONS = (
    "console=ttyS0",
    # Without a stable TSC, perf offers no conversion from timestamps to its clock.
    "tsc=reliable",
    # On a busy host this check of the timer interrupt fails, and the kernel gives up.
    "no_timer_check",
    # These only cost time under emulation.
    "mitigations=off cryptomgr.notests",
)


def guest_build() -> Path:
    return Path(os.environ.get("GUEST_BUILD", "build/guest"))


class GuestError(Exception):
    """The guest did not start, crashed or hung."""


class GuestHung(GuestError):
    """The whole machine fell silent, and not only a script. tests/run.py knows this class by its name."""


class ScriptTimeout(GuestError):
    """A script ran too long and its process group was killed. The guest can still be used."""


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Guest:
    """Boots on entering a `with` block, and is destroyed on leaving it or when the entering thread ends.

    Each of `programs` is a host path or a name on PATH, and appears in /usr/local/bin.
    """

    def __init__(self, programs: Iterable[str | Path] = (), cpus: int = 4, memory_mb: int = 1024) -> None:
        self._programs = list(programs)
        self._cpus = cpus
        self._memory_mb = memory_mb
        self._resources = ExitStack()
        self._failure: str | None = "The guest has not been started."
        self.has_hung = False

    def __enter__(self) -> "Guest":
        try:
            self._boot()
        except BaseException:
            self._resources.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._failure = "The guest has been shut down."
        self._resources.close()

    def run(self, script: str, timeout: float = 60) -> Result:
        """Runs a script in busybox sh, as root, in /tmp. What it leaves in the background lives on."""
        status, out, err = self._request("run", script.encode(), timeout, f"running:\n{script}")
        stdout, stderr = out.decode(errors="replace"), err.decode(errors="replace")
        if status == "timeout":
            raise ScriptTimeout(
                f"This script took over {timeout} s:\n{script}\n--- stdout\n{stdout}\n--- stderr\n{stderr}\n"
                f"--- console\n{self.console()}"
            )
        return Result(int(status), stdout, stderr)

    def fetch(self, path: str) -> bytes:
        status, content, err = self._request("fetch", os.fsencode(path), TRANSFER_SECONDS, f"sending {path}")
        if status != "0":
            raise FileNotFoundError(f"In the guest: {err.decode(errors='replace').strip()}")
        return content

    def send(self, path: str, content: bytes) -> None:
        self._request("send", content, TRANSFER_SECONDS, f"receiving {path}")
        status, _, err = self.run(f"chmod 755 /run/sent && mv /run/sent {shlex.quote(path)}")
        if status:
            raise GuestError(f"Cannot make {path}: {err}")

    def console(self) -> str:
        """Returns what the kernel and QEMU have printed so far."""
        log = self._log.fileno()
        return os.pread(log, os.fstat(log).st_size, 0).decode(errors="replace").replace("\r", "")

    def _files(self) -> dict[str, str]:
        """Maps paths in the guest to paths on the host."""
        build = guest_build()
        if not (build / "ready").exists():
            raise GuestError(f"The guest has not been built: run 'make {build / 'ready'}'.")
        files = program_files(find_program("busybox"), map(find_program, self._programs))
        libraries = {f"/lib/x86_64-linux-gnu/{UNWINDER}"}.union(*map(shared_libraries, files.values()))
        modules = [build / "spe.ko", build / "replay.ko", *(build / "drivers").iterdir()]
        return files | {path: path for path in libraries} | {f"/{path.relative_to(build)}": str(path) for path in modules}

    def _emulator(self) -> list[str]:
        """The part of QEMU's command that depends on the architecture."""
        return [find_program("qemu-system-x86_64"), "-kernel", str(guest_build() / "vmlinuz"),
                "-append", " ".join((KERNEL_OPTIONS, *X86_OPTIONS)), "-device", "virtio-serial-pci,max_ports=2"]

    def _boot(self) -> None:
        # The files have no names, so that nothing is left behind however Python ends.
        self._log = self._resources.enter_context(tempfile.TemporaryFile())
        self._channel, far_end = socket.socketpair()
        self._resources.enter_context(self._channel)
        with far_end, tempfile.TemporaryFile() as initramfs:
            write_initramfs(initramfs, self._files())
            initramfs.flush()
            self._qemu = subprocess.Popen(
                self._command(initramfs.fileno(), far_end.fileno()),
                pass_fds=(initramfs.fileno(), far_end.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=subprocess.STDOUT,
            )
        self._resources.callback(self._kill)
        self._failure = None
        self._exchange(b"", BOOT_SECONDS, "booting")

    def _command(self, initramfs_fd: int, channel_fd: int) -> list[str]:
        return [
            # This ends QEMU even if Python is killed outright.
            *("setpriv", "--pdeathsig", "KILL"),
            *self._emulator(),
            *("-accel", "tcg", "-nic", "none", "-nodefaults", "-no-user-config", "-no-reboot"),
            *("-smp", str(self._cpus), "-m", str(self._memory_mb), "-display", "none", "-serial", "stdio"),
            *self._nodes(),
            *("-initrd", f"/proc/self/fd/{initramfs_fd}"),
            *("-chardev", f"socket,id=host,fd={channel_fd}", "-device", "virtserialport,chardev=host,nr=1"),
        ]

    def _nodes(self) -> list[str]:
        """Two NUMA nodes, each with half of the memory and every other CPU."""
        options = []
        for node in 0, 1:
            cpus = "".join(f",cpus={cpu}" for cpu in range(node, self._cpus, 2))
            options += ["-object", f"memory-backend-ram,id=memory{node},size={self._memory_mb // 2}M",
                        "-numa", f"node,memdev=memory{node}{cpus}"]
        return options

    def _kill(self) -> None:
        self._qemu.kill()
        self._qemu.wait()

    def _request(self, verb: str, body: bytes, seconds: float, activity: str) -> tuple[str, bytes, bytes]:
        """The protocol is described in init.sh."""
        line = f"{verb} {seconds:.3f} {len(body)}\n"
        return self._exchange(line.encode() + body, seconds + GRACE_SECONDS, activity)

    def _exchange(self, request: bytes, seconds: float, activity: str) -> tuple[str, bytes, bytes]:
        if self._failure is not None:
            raise GuestError(self._failure)
        # After an interruption, such as Ctrl-C, the next request would be given this one's reply.
        self._failure = f"The guest was interrupted while {activity}"
        try:
            deadline = time.monotonic() + seconds
            if request:
                self._channel.settimeout(seconds)
                self._channel.sendall(request)
            line = b""
            while not line.endswith(b"\n"):
                line += self._receive(1, deadline)
            status, *sizes = line.decode().split()
            deadline = time.monotonic() + TRANSFER_SECONDS
            out, err = (self._receive(int(size), deadline) for size in sizes)
        except (TimeoutError, ConnectionError) as error:
            self._kill()
            self.has_hung = isinstance(error, TimeoutError)
            fate, kind = ("hung", GuestHung) if self.has_hung else ("died", GuestError)
            self._failure = f"The guest {fate} earlier."
            raise kind(f"The guest {fate} while {activity}\n--- console\n{self.console()}") from None
        self._failure = None
        return status, out, err

    def _receive(self, size: int, deadline: float) -> bytes:
        received = bytearray()
        while len(received) < size:
            self._channel.settimeout(max(deadline - time.monotonic(), 0.001))
            piece = self._channel.recv(min(size - len(received), 1 << 20))
            if not piece:
                raise ConnectionResetError
            received += piece
        return bytes(received)
