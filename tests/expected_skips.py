"""Why a test may be skipped. A skip for any other reason, or where its condition does not hold, fails the run."""

import os

from support.case import EMULATED, MACHINE, Case

NOT_X86 = MACHINE != "x86_64"
DEPENDS_ON_THE_HOST = True  # on its rights, hardware or packages, which a test cannot change


def is_expected(reason: str) -> bool:
    return bool({
        "an emulated program does not have the host's vDSO": EMULATED,
        "qemu-user has no perf_event_open": EMULATED,
        "the host's strip and dpkg-shlibdeps cannot package a cross-built program": EMULATED,
        "the shell passed, but the host's Python cannot load a cross-built extension": EMULATED,
        "the program is a script that starts the emulator": EMULATED,
        "these few groups fit in memory": EMULATED,
        "these few samples are barely more than fit in memory": EMULATED,
        "under qemu-user the loader's log lacks the lines of libstdc++": EMULATED,
        "Debian has libipt only for x86": NOT_X86,
        "needs a compiler for x86-64": NOT_X86,
        "this machine has SPE": NOT_X86,
        "the sqlite3 shell cannot load a sanitized library": Case.is_sanitized(),
        "this user has only one group": os.geteuid() != 0,
        "PROGRAMS does not name a folder": not os.environ.get("PROGRAMS"),  # they are third-party binaries
        "control groups cannot be recorded here": DEPENDS_ON_THE_HOST,
        "perf is built without OpenCSD": DEPENDS_ON_THE_HOST,
        "that takes privileges": DEPENDS_ON_THE_HOST,
        "this user may not mount a private tmpfs": DEPENDS_ON_THE_HOST,
        "this user may not open perf events; see 'spescope doctor'": DEPENDS_ON_THE_HOST,
        "this user may not see the kernel's addresses": DEPENDS_ON_THE_HOST,
    }.get(reason))
