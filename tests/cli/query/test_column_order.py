"""Scripts read CSV by position, so released columns stay where they were and newer ones follow."""

from support.case import Case
from support.ordinary import Event, SampleWriter
from support.perfdata import Task

BRANCHES = "pc,symbol,samples,taken,mispredict,taken_percent,mispredict_percent,target,dso,thin"
DIFF = ("before_samples,after_samples,before_percent,after_percent,percent_change,before_mean_lat,after_mean_lat,"
        "mean_lat_change,change,noise")
COST = "before_cost,after_cost,cost_change,cost_noise,cost_unit"


class ColumnOrder(Case):
    def write(self, *events):
        with SampleWriter(self.capture, [Event(name, config=n) for n, name in enumerate(events)]) as out:
            for n in 1, 2:
                out.map(5, n << 12, 1 << 12, f"/gone/lib{n}.so")
                for event in range(len(events)):
                    out.sample(Task(5, 5), n, n << 12, event=event)

    def header(self, *arguments):
        return self.run_program(*arguments, "--format", "csv")[0].splitlines()[0]

    def check(self, event):
        diff = ("diff", self.capture, self.capture)
        self.assertEqual(self.header("report", "--view", "branches"), f"{BRANCHES}{event},mean_lat")
        self.assertEqual(self.header(*diff), f"symbol,{DIFF}{event},weight_change,dso,{COST}")
        self.assertEqual(self.header(*diff, "--group-by", "comm"), f"comm,{DIFF}{event},weight_change,{COST}")
        self.assertEqual(self.header("report", "--view", "lines"),
                         "file,line,symbol,samples,weight,total_lat,mean_lat,percent,lat_percent,data_from,saturated,thin"
                         f"{event},dso")
        self.assertEqual(self.header(*diff, "--columns", "weight_change,symbol"), f"weight_change,symbol{event}")

    def test_one_event(self):
        self.write("cycles")
        self.check("")

    def test_the_event_column_comes_before_newer_ones(self):
        self.write("cycles", "instructions")
        self.check(",event")
