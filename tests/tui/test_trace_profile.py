"""The profile of a synthetic instruction trace on a small screen."""

from support import etm
from support.case import PROGRAM, Case
from support.execution import Execution
from support.terminal import Terminal
from support.tracecase import END, ONE
from support.tracedata import CoreSightWriter

LONG_NAME = "work_under_a_28_letter_title"


class TraceProfile(Case):
    def test_instruction_counts_fit_beside_a_long_symbol(self):
        execution = Execution(self.folder, "aarch64", options=[f"-Dwork={LONG_NAME}"])
        with CoreSightWriter(self.capture, {0: 0x10}) as writer:
            writer.process(ONE, execution)
            trace = bytes(etm.Encoder(etm.CONTEXT_ID).run(execution.steps, ONE.tid))
            writer.runs(0, [etm.frames([(0x10, trace)])], END)
        terminal = Terminal(self.folder, self.env, [PROGRAM], (80, 24))
        self.addCleanup(terminal.close)
        terminal.expect(rf"INSNS +OBJECT.*\n[\s\S]*{LONG_NAME[:20]}.* {execution.counts(execution.steps)[LONG_NAME]:,}  traced")
