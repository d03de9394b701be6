"""Copies of the stack, unwound wherever the rules are. One of the two machines is the host's own."""

import lzma
import resource
import subprocess
from struct import pack

from support.binaries import Binary, cross
from support.case import pick
from support.stacks import AARCH64, BASE, JIT, REGS_USER, STACK, STACK_USER, X86_64, StackCase, copy, file_map, jit_map

MACROS = """
    .macro function name
    .section .text.\\name, "ax"; .globl \\name; .hidden \\name; .type \\name, %function; \\name: .cfi_startproc
    .endm
    .macro end name
    .cfi_endproc; .size \\name, . - \\name
    .endm
    function dropped
        .cfi_def_cfa_offset 4000
        .fill 0x40000
    end dropped
"""
# Each call returns to the label after it. `framed` keeps a frame pointer, and `bare` has no rules.
PROGRAMS = {X86_64: """
    function top; .cfi_undefined rip; call middle; in_top: call framed; call bare; ret; end top
    function middle; sub $24, %rsp; .cfi_def_cfa_offset 32; call leaf; in_middle: ret; end middle
    function framed; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16; mov %rsp, %rbp; sub $16, %rsp
        .cfi_def_cfa_offset 32; call *%rax; in_framed: call by_rbx; ret; end framed
    function by_rbx; .cfi_def_cfa rbx, 8; call leaf; in_by_rbx: ret; end by_rbx
    function leaf; nop; ret; end leaf
    .type bare, %function; bare: nop; nop; ret; .size bare, 3
""", AARCH64: """
    function top; .cfi_undefined x30; bl middle; in_top: bl framed; bl bare; ret; end top
    function middle; hint 25; .cfi_negate_ra_state; sub sp, sp, 32; .cfi_def_cfa_offset 32; str x30, [sp, 24]
        .cfi_offset x30, -8; bl leaf; in_middle: ret; end middle
    function framed; stp x29, x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24
        mov x29, sp; blr x0; in_framed: bl unsaved; ret; end framed
    function unsaved; .cfi_def_cfa_offset 16; bl leaf; in_unsaved: ret; end unsaved
    function leaf; nop; ret; end leaf
    .type bare, %function; bare: nop; nop; ret; .size bare, 12
"""}
DEBUG_FRAME = ".cfi_sections .debug_frame"


def injected_file(machine, name, build_id, with_rules):
    """Laid out as by perf inject --jit: no segments, and a line table with no end in a unit with no addresses."""
    rules = {X86_64: bytes([0x78, 16, 1, 0x1B, 0x0C, 7, 8, 0x90, 1, 0, 0]), AARCH64: bytes([0x78, 30, 1, 0x1B, 0x0C, 31, 0, 0, 0, 0, 0])}[machine]
    header = bytes([1, 1, 0xFB, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0]) + b"loop.js\0\0\0\0\0"
    rows = b"\0\x09\x02" + pack("<Q", 64) + b"\x03\x06\x01" + b"\x02\x08\x03\x01\x01"  # line 7, and 8 bytes on line 8
    sections = [
        (".text", 1, 6, bytes(16)),
        (".eh_frame", 1, 2, pack("<II", 20, 0) + b"\x01zR\0\x01" + rules + pack("<IIiI8x", 16, 28, -48, 16) if with_rules else b""),
        (".shstrtab", 3, 0, b""),
        (".symtab", 2, 0, bytes(24) + pack("<IBBHQQ", 1, 0x12, 0, 1, 64, 16)),
        (".strtab", 3, 0, b"\0" + name.encode() + b"\0"),
        (".note.gnu.build-id", 7, 2, pack("<III4s", 4, 20, 3, b"GNU") + build_id),
        (".debug_line", 1, 0, pack("<IHI", 6 + len(header) + len(rows), 2, len(header)) + header + rows),
        (".debug_info", 1, 0, pack("<IHIBBI", 12, 2, 0, 8, 1, 0)),
        (".debug_abbrev", 1, 0, bytes([1, 0x11, 1, 0x10, 6, 0, 0, 0]))]
    names = b"\0" + b"".join(section[0].encode() + b"\0" for section in sections)
    body, headers = b"", bytes(64)
    for title, kind, flags, data in sections:
        data, at = names if title == ".shstrtab" else data, 64 + len(body)
        headers += pack("<IIQQQQIIQQ", names.index(title.encode() + b"\0"), kind, flags, at if flags else 0, at, len(data), 5 * (kind == 2), 0, 4, 24 * (kind == 2))
        body += data + bytes(-len(data) % 8)
    return (b"\x7fELF\2\1\1" + bytes(9) + pack("<HHIQQQIHHHHHH", 3, machine.elf, 1, 64, 0, 64 + len(body), 0, 64, 0, 0, 64, len(sections) + 1, 3)
            + body + headers)


class Unwinding(StackCase):
    def link(self, machine, directive="", *options):
        self.machine = machine
        self.program = machine.link(self.folder / "app", f"{directive}\n{MACROS}{PROGRAMS[machine]}", "-shared", "-Wl,--gc-sections,-e,top", *options)
        self.at = {symbol.name: BASE + symbol.start for _, symbol in self.program._symbols}
        self.map = file_map(self.program)

    def write_copies(self, *records):
        self.write(REGS_USER | STACK_USER, [self.map, *records], self.machine)

    def frameless(self, pc, returns_to, words, registers={}):
        """A sample in a function that has not touched the stack."""
        if self.machine is X86_64:
            return copy(X86_64, pc, [returns_to, *words], registers)
        return copy(AARCH64, pc, words, {30: returns_to, **registers})

    def write_leaf(self):
        self.write_copies(self.frameless(self.at["leaf"], self.at["in_middle"], [0, 0, 0, self.at["in_top"], 0, 0]))

    def objcopy(self, *arguments):
        if self.machine is AARCH64:
            cross("objcopy", *arguments)
        else:
            subprocess.run(["x86_64-linux-gnu-objcopy", *arguments], check=True)

    def test_rules_in_the_file_that_ran(self):
        forms = [("", "-Wl,--eh-frame-hdr"), ("", "-Wl,--no-eh-frame-hdr"), (DEBUG_FRAME, "-Wl,--eh-frame-hdr")]
        for machine in X86_64, AARCH64:
            for form in forms:
                with self.subTest(machine=machine.name, form=form):
                    self.link(machine, *form)
                    self.write_leaf()
                    self.assertEqual(self.stacks(), ["top;middle;leaf"])
                    self.assertFalse([item for item in self.health() if "stack" in item])

    def test_rules_in_a_debug_file_however_compressed(self):
        debug = self.folder / "app.debug"
        for machine in X86_64, AARCH64:
            for compression in "none", "zlib", "zlib-gnu", "zstd":
                with self.subTest(machine=machine.name, compression=compression):
                    self.link(machine, f'{DEBUG_FRAME}; .section .debug_frame, "", %progbits; .text')
                    self.objcopy("--only-keep-debug", f"--compress-debug-sections={compression}", self.program.path, debug)
                    self.objcopy("--strip-debug", f"--add-gnu-debuglink={debug}", self.program.path)
                    self.write_leaf()
                    self.assertEqual(self.stacks(), ["top;middle;leaf"])
            debug.unlink()
            self.assertEqual(self.stacks(), ["leaf"])
            self.assertIn("-fasynchronous-unwind-tables", self.run_program("report", "--view", "stacks")[0])

    def test_rules_in_gnu_debugdata(self):
        self.link(AARCH64, DEBUG_FRAME)
        self.objcopy("--only-keep-debug", self.program.path, self.folder / "mini")
        (self.folder / "mini").write_bytes(lzma.compress((self.folder / "mini").read_bytes()))
        self.objcopy("--strip-all", "--add-section", f".gnu_debugdata={self.folder / 'mini'}", self.program.path)
        self.write_leaf()
        self.assertEqual(self.stacks(), ["top;middle;leaf"])

    def test_a_register_that_a_callee_leaves_alone_keeps_its_value(self):
        self.link(X86_64, DEBUG_FRAME)
        self.write_copies(self.frameless(self.at["leaf"], self.at["in_by_rbx"], [0, 0, self.at["in_top"]], {1: STACK + 24}))
        self.assertEqual(self.stacks(), ["top;by_rbx;leaf"])

    def test_the_expression_of_a_plt(self):
        """Its frame is 8 bytes larger from the 11th byte of each 16."""
        self.link(X86_64, f"{DEBUG_FRAME}; .text; .balign 16; .globl stub; .type stub, %function; stub: .cfi_startproc;"
                  ".cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22; .fill 16; .cfi_endproc; .size stub, 16")
        self.write_copies(copy(X86_64, self.at["stub"], [self.at["in_top"], 0]), copy(X86_64, self.at["stub"] + 11, [0, self.at["in_top"]]))
        self.assertEqual(self.stacks(), ["top;stub"] * 2)

    def test_rules_that_never_restore_the_link_register_end_the_stack(self):
        self.link(AARCH64, "", "-Wl,--eh-frame-hdr")
        self.write_copies(self.frameless(self.at["leaf"], self.at["in_unsaved"], [0]))
        self.assertEqual(self.stacks(), ["unsaved;leaf"])

    def test_a_deep_stack_keeps_its_root_and_a_cut_copy_is_told(self):
        for machine in X86_64, AARCH64:
            with self.subTest(machine=machine.name):
                self.link(machine, "", "-Wl,--eh-frame-hdr")
                words = [0, 0, 0, self.at["in_middle"]] * 1999 + [0, 0, 0, self.at["in_top"]]
                self.write_copies(*(self.frameless(self.at["leaf"], self.at["in_middle"], kept) for kept in (words, words[:10])))
                self.assertEqual(self.stacks(), ["top;" + "middle;" * 2000 + "leaf", "middle;middle;middle;leaf"])
                self.assertEqual(self.health()["cut_stack_copies"], 1)
                self.assertIn("--call-graph dwarf,65528", self.run_program("report", "--view", "stacks")[0])

    def inject(self, number, with_rules):
        path = self.folder / f"jitted-7-{number}.so"
        binary = Binary(path)
        binary.build_id = pack("<I", number + 1) * 5
        path.write_bytes(injected_file(self.machine, f"hot{number}", binary.build_id, with_rules))
        return file_map(binary, JIT + 16 * number, 16, 64)

    def test_injected_code_has_its_rules_and_lines(self):
        for machine in X86_64, AARCH64:
            with self.subTest(machine=machine.name):
                self.link(machine, "", "-Wl,--eh-frame-hdr")
                self.write_copies(self.inject(0, True), *(self.frameless(JIT + at, self.at["in_middle"], [0, 0, 0, self.at["in_top"]]) for at in (0, 4, 12)))
                self.assertEqual(self.stacks(), ["top;middle;hot0"] * 3)
                self.assertEqual(pick(self.report("--view", "lines"), "file", "line", "samples"), [("loop.js", "7", "2"), ("loop.js", "8", "1")])

    def test_more_injected_files_than_may_be_open(self):
        self.link(X86_64, "", "-Wl,--eh-frame-hdr")
        self.write_copies(*(self.inject(n, True) for n in range(150)), *(self.frameless(JIT + 16 * n, self.at["in_top"], []) for n in range(150)))
        output, _ = self.run_program("report", "--view", "samples", "--columns", "stack,line", "--format", "csv", "--jobs", 2,
                                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
        self.assertEqual(sorted(output.split()[1:]), sorted(f"top;hot{n},7" for n in range(150)))

    def test_the_builtins_of_v8_go_by_their_frame_pointers(self):
        for machine in X86_64, AARCH64:
            with self.subTest(machine=machine.name):
                self.link(machine, ".set Builtins_CEntry, bare", "-Wl,--eh-frame-hdr")
                framed = [0, 0, 0, self.at["in_top"]] if machine is X86_64 else [0, self.at["in_top"], 0, 0]
                words = [STACK + 16, JIT + 4, STACK + (48 if machine is X86_64 else 32), self.at["in_framed"], *framed]
                self.name_code(["mapped"])
                self.write_copies(jit_map(), copy(machine, self.at["bare"], words, {machine.fp: STACK}))
                self.assertRegex(self.stacks("--symfs", ".")[0], "^top;framed;mapped;(bare|Builtins_CEntry)$")

    def test_only_generated_code_goes_by_its_frame_pointer(self):
        for machine in X86_64, AARCH64:
            with self.subTest(machine=machine.name):
                self.link(machine, "", "-Wl,--eh-frame-hdr")
                framed = [0, 0, 0, self.at["in_top"]] if machine is X86_64 else [0, self.at["in_top"], 0, 0]
                words = [STACK + 16, JIT + 20, STACK + 32, self.at["bare"] + 2, STACK + (64 if machine is X86_64 else 48), self.at["in_framed"], *framed]
                self.name_code(["mapped"])
                self.write_copies(jit_map(), self.inject(1, False), *(copy(machine, pc, stack, {machine.fp: STACK}) for pc, stack in [
                    (JIT + 4, words), (JIT + 4, [STACK + 16, 12345]), (self.at["bare"], words)]))
                self.assertEqual(self.stacks("--symfs", "."), ["top;framed;bare;hot1;mapped", "mapped", "bare"])
