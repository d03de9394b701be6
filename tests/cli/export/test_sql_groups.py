"""SQL that reads groups in place of samples gives what the samples give. NOT INDEXED makes it read samples."""

import os
import random
import subprocess
from struct import pack

from support.binaries import Binary
from support.case import PROGRAM, Case, affordable
from support.ordinary import BRANCH_STACK, CALLCHAIN, FIRST_ID, SOFTWARE, USER_MARK, Event, SampleWriter, data_src
from support.perfdata import Task, Writer, ns
from support.workload import random_record, write_workload

SCALE = int(os.environ.get("PROPERTY_SCALE", "1"))
RAW, ANY_BRANCH = 1 << 10, 1 << 3
TASKS = {Task(100, 100): "job", Task(100, 101): "JOB", Task(200, 200): "1", Task(200, 202): "1.0", Task(300, 300): "it's", Task(300, 301): "none"}
FEW = "cpu pid tid comm event symbol dso op source el state events op_flags peer trace_id latency_low snapshot".split()
MANY = "total_lat issue_lat xlat_lat weight pc vaddr target cache_line time_ns stack".split()
AMOUNTS = "total_lat total_lat total_lat issue_lat xlat_lat weight weight cpu vaddr".split()
TIMES = [ns(at) for at in (0, 2000, 9000, 30000)]
VALUES = {
    "cpu": [0, 1, 3, -1, "1.0", "1.5", "'1'"], "pid": [100, 200, 300, "0x64", "50 * 4"], "tid": [100, 101, 202, 301],
    "total_lat": [0, 10, 40, "1e2", -5, "9223372036854775807", "9223372036854775808", "null"], "xlat_lat": [1, 60], "weight": [1, 500],
    "pc": ["0x2000", "0xffff000000000000", 0, -1, "0x8000000000000000"], "vaddr": [0, "0xfffe40000000", "'0xfffe40000000'"],
    "time_ns": TIMES, "op": ["'load'", "'branch'", "'store'", "'LOAD'", '"load"', "'none'"], "source": ["'l1'", "'dram'"],
    "comm": ["'job'", "'job-101'", "'it''s'", "'none'", 1, "''"], "symbol": ["'work_1'", "'work'", "'[unknown]'"],
    "event": ["'cycles'", "'off-cpu'"], "state": ["'blocked'"], "events": ["'retired'"], "snapshot": [1],
}


def write_mixture(path, with_branches):
    """Trace, two events and time off the CPU, with a kernel's addresses and periods whose sums overflow."""
    rng = random.Random(1)
    events = [Event("cycles", fields=BRANCH_STACK * with_branches, branch_type=ANY_BRANCH * with_branches),
              Event("off-cpu", SOFTWARE, 3, fields=CALLCHAIN | RAW), Event("instructions", config=1)]
    with SampleWriter(path, events, spe=True, pipe=True) as out:
        out.record(68, b"SPESCOPE" + pack("<QQ", 1, 1))
        for task, name in TASKS.items():
            out.name(task, name)
        for start in range(1000, 33000, 4000):
            records = []
            for at in range(start, start + 4000, 40):
                task, pc = rng.choice(list(TASKS)), rng.choice([0, 0xFFFF << 48]) + 0x1000 * rng.randrange(1, 4)
                records.append(random_record(rng, pc))
                records[-1].ticks, records[-1].tid = at, task.tid
                out.sample(task, at + 1, pc, cpu=rng.randrange(4), period=rng.randrange(1, 1000), latency=rng.choice([0, 10, 77]),
                           words=[2, 0x10, 0x20, 1, 0x30, 0x40, 2] if with_branches else [])
                if at % 400 == 0:
                    out.sample(task, at + 2, pc, event=2, period=rng.randrange(2**62, 2**64) if with_branches and task.pid == 300 else 7)
                    out.record(9, pack("<QQii7QIIQQQ", FIRST_ID + 1, 0x2000, *task, ns(at + 3), 0, 1, ns(900) - ns(0), 2, USER_MARK, 0x2000,
                                       12, rng.randrange(3), 50, 0, data_src("na")), 2)
            out.trace(rng.randrange(4), records)
            out.round()


class Queries:
    """Random statements, with @ for each mention of the table."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def one(self, *choices):
        return self.rng.choice(choices)

    def some(self, make, *counts):
        return [make() for _ in range(self.one(*counts))]

    def spell(self, name):
        return self.one(*["{}"] * 8, '"{}"', "[{}]", "`{}`", "/* and, ( */ {}", "{} -- from\n").format(self.one(name, name, name.upper()))

    def column(self):
        return self.spell(self.one(*FEW, *FEW, *MANY))

    def key(self):
        return self.one(*[self.column()] * 12, "total_lat / 10", "total_lat > 30", "substr(symbol, 1, 6)", "lower(comm)", "comm + 0",
                        "comm collate nocase", "time_ns / 100000", "time_ns / 1000 / 30", "3 * time_ns / 100000", "time_ns / 1e6", "pc < 0",
                        "pc >> 12", "iif(cpu, 1, 1.0)", "coalesce(source, op)", f"case when {self.condition()} then 1 else 2 end")

    def condition(self):
        name = self.one(*VALUES)
        column, (a, b) = self.spell(name), self.rng.choices(VALUES[name], k=2)
        sign, negation = self.one("=", "=", "==", "!=", "<>", "<", "<=", ">", ">="), self.one("", "", "not ")
        return self.one(*[f"{column} {sign} {a}"] * 4, f"{a} {sign} {column}", f"{column} {negation}between {a} and {b}",
                        f"{column} {negation}in ({a}, {b})", f"{column} is {negation}null", f"{column} {self.one('isnull', 'notnull')}",
                        f"{column} is {negation}{a}", f"not {column} {sign} {a}", f"{column} {sign} {a} = 0", f"{column} like {a}",
                        f"case when cpu and {column} = {a} and 1 then 0 else 1 end", f"abs({column}) > 5")

    def conditions(self):
        text = self.condition()
        for more in self.some(self.condition, 0, 0, 1, 1, 2):
            text = self.one("{} and {}", "{} AND {}", "({}) and ({})", "({} and {})", "{} or {}").format(text, more)
        return text

    def aggregate(self):
        amount = self.spell(self.one(*AMOUNTS))
        value = self.one(*[amount] * 8, f"{amount} * 1.0", f"{amount} / 7.0", f"-{amount}", self.condition(), self.key(), f"distinct {amount}")
        call = self.one("count(*)", "COUNT( * )", "count()", "count(1)", f"count({self.key()})", f"count(distinct {self.key()})",
                        *[f"{self.one('sum', 'SUM', 'total', 'avg')}({value})"] * 6, f"min({value})", f"max({self.key()})", f"max({amount})")
        return self.one(*[call] * 14, f"{call} filter (where {self.condition()})", f"round({call} / 3.0, 2)", f"sum({call}) over ()",
                        f"100.0 * {call} / (select count(*) from @)", self.one("group_concat(cpu)", "max(cpu, 2)", "count(rowid)"))

    def select(self):
        keys = self.some(self.key, 0, 1, 1, 1, 2, 3)
        distinct = keys and self.rng.random() < 0.2
        results = keys + ([] if distinct else self.some(self.aggregate, 1, 2, 3) + self.some(self.column, 0, 0, 0, 0, 1))
        names = [self.one(*[f"c{n}"] * 9, "weight") for n in range(len(results))]
        text = "select " + "distinct " * bool(distinct) + ", ".join(f"{one} {self.one('as ', '')}{name}" for one, name in zip(results, names))
        text += " from @" + self.one("", f" where {self.conditions()}", f" WHERE {self.conditions()}")
        if keys and not distinct:
            text += " group by " + ", ".join(self.one(key, name, str(n + 1)) for n, (key, name) in enumerate(zip(keys, names)))
            text += self.one("", "", "", f" having {self.aggregate()} > 20", f" having {self.condition()}")
        order = self.one(self.one(*names), str(len(results)), self.one(*results), self.column())
        return text + self.one("", f" order by {order}", f" order by {order} desc") + self.one("", "", " limit 5", " limit 3 offset 2")

    def statement(self):
        if self.rng.random() < 0.15:
            return self.one("select * from @ where {} limit 300", "select rowid, tid from @ where {} order by cpu limit 300",
                            "with t as (select * from @ where {}) select op, group_concat(t.cpu) from t join tasks using (tid) group by 1").format(self.conditions())
        return self.one(*["{0}"] * 12, "{0};", "select * from ({0}) where c0 in (200, 100, 'branch')", "with t as ({0}) select count(*), max(c0) from t",
                        "with a as ({0}), b as ({1}) select * from a join b using (c0) limit 99",
                        "select c0 from ({0}) union all select count(*) from @").format(self.select(), self.select())


class SqlGroups(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = Binary.of_functions(cls.shared / "libwork.so", [f"work_{n}" for n in range(20)])

    def outcome(self, query, *options):
        done = subprocess.run([PROGRAM, "sql", query, "--format", "json", *map(str, options)], cwd=self.folder, env=self.env, capture_output=True)
        self.assertIn(done.returncode, (0, 1, 2), done.stderr)
        return done.returncode, done.stderr, done.stdout

    def plan(self, query):
        return self.outcome("explain query plan " + query.replace("@", "samples"))[2].decode()

    def check(self, query, *options):
        """Both spellings give one outcome, which is returned. A column that is named by its own text has the table's in it."""
        found, expected = (self.outcome(query.replace("@", table), *options) for table in ("samples", "samples not indexed"))
        self.assertEqual(found[:2], expected[:2], (query, options))
        self.assertTrue(found[2] == expected[2].replace(b" not indexed", b""), (query, options, found[2][:300], expected[2][:300]))
        return found

    def check_random_queries(self, first_seed):
        self.run_program("import")
        count, grouped = affordable(100 * SCALE), 0
        for seed in range(first_seed, first_seed + count):
            queries = Queries(seed)
            query = queries.statement()
            options = queries.one(*[[]] * 6, ["--pid", 200], ["--filter", f"time_ns>{TIMES[2]}"], ["--filter", "op=branch"], ["--filter", "event=off-cpu"])
            with self.subTest(seed=seed):
                grouped += not self.check(query, "--jobs", queries.one(1, 2, 5), *options)[0] and ":grouped" in self.plan(query)
        self.assertGreaterEqual(grouped, count // 4)

    def test_random_queries_of_trace(self):
        write_workload(self.capture, [self.library], 3000)
        self.check_random_queries(0)

    def test_random_queries_of_several_events(self):
        write_mixture(self.capture, False)
        self.assertEqual(len(self.check("select distinct event from @")[2].splitlines()), 4 + 2)
        self.check_random_queries(10**6)

    def test_random_queries_of_branch_stacks_and_overflowing_sums(self):
        write_mixture(self.capture, True)
        self.assertIn(b"integer overflow", self.check("select pid, sum(weight) from @ group by 1")[1])
        self.assertIn(b"branch stacks are left out", self.check("select count(*) from @ where comm != 'branch'")[1])
        self.check_random_queries(2 * 10**6)

    def test_common_spellings_read_groups(self):
        write_workload(self.capture, [self.library], 3000)
        for query, plans in {
            "SELECT symbol, count(*), sum(total_lat) FROM @ GROUP BY symbol": ["grouped by symbol"],
            'select "SYMBOL" s, Count(1) n, avg([total_lat]) /* mean */ from @ -- all\n group by s order by n desc limit 3;': ["grouped by symbol"],
            "select samples.comm, sum(weight) as weight from main.@ group by 1 having count(*) > 9 order by weight": ["grouped by comm"],
            "select count(*), count(vaddr), min(time_ns), max(total_lat), total(issue_lat) from @": ["grouped"],
            "select dso, count(distinct tid) from @ where op = 'load' and total_lat > 1e2 group by dso": ["grouped by tid,dso filtered on op,total_lat"],
            f"select op, count(*) from @ where time_ns between {TIMES[1]} and {TIMES[2]} and symbol like 'w%' group by 1":
                ["grouped by symbol,op filtered on time_ns"],
            "select count(*) from @ where pc >= 0xffff000000000000 and pid in (100, 200)": ["grouped filtered on pc,pid"],
            "select time_ns / 100000 as t, count(*), max(time_ns) from @ group by t": ["grouped by time_bucket"],
            "select upper(op), sum(source = 'dram'), max(total_lat) from @ group by upper(op)": ["grouped by op,source"],
            "select symbol, dso, count(*) from @ group by symbol": ["grouped by symbol,dso"],
            "select distinct pid, comm from @": ["grouped by pid,comm"],
            "select op, 100.0 * count(*) / sum(count(*)) over () from @ group by 1": ["grouped by op"],
            "select op, 100.0 * count(*) / (select count(*) from @) from @ group by 1": ["grouped by op", "grouped"],
            "with t as (select tid, count(*) n from @ group by 1) select max(n) from t": ["grouped by tid"],
            "select count(*) from @ where cpu = 1 union all select count(*) from @": ["grouped filtered on cpu", "grouped"],
        }.items():
            with self.subTest(query):
                self.assertEqual(self.check(query)[0], 0)
                self.assertEqual([part.split('"')[0] for part in self.plan(query).split("INDEX 0:")[1:]], plans)
        self.assertIn("filtered on total_lat,op", self.plan("select * from @ where total_lat > 100 and op = 'load' order by time_ns"))
        self.assertNotIn("grouped", self.plan("select count(*) from @ not indexed"))
        self.assertIn("grouped by op", self.plan("select s.op, count(*) from @ as s group by s.op"))

    def test_what_groups_would_get_wrong(self):
        write_mixture(self.capture, False)
        for query in (
            "select comm + 0, count(*) from @ where pid = 200 group by 1", "select min(iif(cpu = 2, 1, 1.0)), sum(distinct iif(cpu = 2, 1, 1.0)) from @",
            "select comm, count(*) from @ group by comm collate nocase", "select tid, max(total_lat) from @", "select group_concat(cpu) from @",
            "select pid, sum(iif(pid = 300, total_lat / 7.0, total_lat)) from @ group by 1", "select avg(time_ns), total(pc), min(pc), max(pc) from @",
            "select distinct comm from @ where pid in (300, 100)", "select * from (select distinct pid, op from @) where pid in (300, 100)",
            'select "count(*)" from (select count(*) from @)', "select count(*) from @ where json(comm) and total_lat = 99999",
            "select count(*) from @ where comm ->> '$' = 1 and total_lat = 99999",
            "select count(*) from @ where abs(-9223372036854775807 - (el = 0)) and total_lat = 99999",
            'select 7 as x, (select count(*) from @ where cpu = "id") from tasks', "select (select sum(id) from @) from tasks",
            "with samples as (select 1 as cpu) select count(*), sum(cpu) from @", "select count(*) from @ where cpu = 1 and 0x0or 1",
            "select cpu as end, count(*) from @ where case when end and pid = 100 and 1 then 0 else 1 end group by 1",
            "select count(*), 1 from @ union select 2, count(*) from @ where cpu = 1 order by count(*)",
            f"select state, sum(weight) from @ where time_ns < {TIMES[2]} group by 1", "select count(*) from @ where comm is null",
            "select count(*) as spescope_samples from @ having spescope_samples > 1",
        ):
            with self.subTest(query):
                self.assertLess(self.check(query)[0], 2)

    def test_more_groups_than_memory_holds(self):
        write_workload(self.capture, [self.library], 100_000)
        for names in "cpu pid el op source peer dso weight comm target paddr page", "weight xlat_lat":
            counts = " + ".join(f"count({name})" for name in names.split())
            query = f"select sum(n * n * tid), sum(n * (pc % 999)) from (select tid, pc, {counts} as n from @ group by 1, 2, total_lat, issue_lat)"
            for spelling in query, query.replace("by 1, ", "by "):
                self.assertIn("grouped", self.plan(spelling))
                self.assertEqual(self.check(spelling, "--jobs", 3)[0], 0)

    def test_a_store_with_rollups(self):
        rng = random.Random(1)
        with Writer(self.capture) as out:
            for task, name in TASKS.items():
                out.name(task, name)
            for part in range(66):
                records = [random_record(rng, 0x1000 + 4 * rng.randrange(50)) for _ in range(40)]
                for at, record in enumerate(records, 1000 + 500 * part):
                    record.ticks, record.tid = at, rng.choice(list(TASKS)).tid
                out.trace(part % 4, [bytes(record) * 200 for record in records])
        for keys, where in (("symbol, op", "total_lat not in (10, 40) and source != 'l1'"), ("comm", "comm != 'none' and xlat_lat is null"),
                            ("total_lat / 10", "source is not null and pid between -1 and 200"), ("time_ns / 100000", f"time_ns > {TIMES[2]}")):
            query = f"select {keys}, count(*), sum(weight), avg(total_lat), total(issue_lat) from @ where {where} group by {keys}"
            self.assertIn("grouped", self.plan(query))
            self.assertEqual(self.check(query)[0], 0)
