# `make bench` writes the captures that the chosen parts need, once. docs/development.md lists the variables.

BENCH := $(BUILD)/bench
BENCH_TABLE := open filter growth second chunk cachelines sql keys live store memory symbols
BENCH_PARTS := $(patsubst table,$(BENCH_TABLE),$(or $(ONLY),table views csv wide call-paths))
# bench_for PARTS,TEXT is TEXT if one of the parts is chosen.
bench_for = $(if $(filter $1,$(BENCH_PARTS)),$2)
BENCH_WRITERS := $(wildcard tests/support/*.py)

ifeq ($(origin CAPTURE),undefined)
CAPTURE := $(BENCH)/synthetic-10m.data
LARGE ?= $(call bench_for,growth keys memory,$(BENCH)/synthetic-100m.data)
WIDE ?= $(call bench_for,wide,$(BENCH)/synthetic-wide.data)
STACKS ?= $(call bench_for,call-paths,$(BENCH)/stacks.data)
endif
ifeq ($(origin REAL),undefined)
REAL := $(call bench_for,$(filter-out symbols,$(BENCH_TABLE)),$(BENCH)/programs-10m.data)
REAL_TENTH := $(REAL:%-10m.data=%-1m.data)
endif
SYMBOLS ?= $(call bench_for,symbols,$(BENCH)/symbols/symbols.data)
DUCKDB ?= $(abspath $(BUILD))/duckdb/bin/duckdb

.PHONY: bench
bench: $(PROGRAM) $(BENCH)/measure $(CAPTURE) $(LARGE) $(REAL) $(REAL_TENTH) $(SYMBOLS) $(WIDE) $(STACKS) \
    $(call bench_for,cachelines sql,$(DUCKDB)) $(call bench_for,live,$(BENCH)/live-refresh)
	@DUCKDB=$(DUCKDB) RUNS=$(RUNS) $(RUN_PYTHON) -m bench.bench $(CAPTURE:%=--capture %) $(LARGE:%=--large %) $(REAL:%=--real %) \
	    $(REAL_TENTH:%=--real-tenth %) $(SYMBOLS:%=--symbols %) $(WIDE:%=--wide %) $(STACKS:%=--stacks %) --only $(BENCH_PARTS)

$(BENCH)/measure: $(BUILD)/tests/bench/measure.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

SHAPE_wide := --cpus 192 --processes 1250 --slice 20 --attribution switch
SHAPE_100m := --records 100000000
$(BENCH)/synthetic-%.data: tests/bench/make_capture.py $(BENCH_WRITERS) | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(RUN_PYTHON) $< $@ $(SHAPE_$*)

$(BENCH)/stacks.data: tests/bench/make_stacks.py $(BENCH_WRITERS) | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(RUN_PYTHON) $< $@

$(BENCH)/symbols/symbols.data: tests/bench/make_symbols.py $(BENCH_WRITERS) | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(RUN_PYTHON) $< $@

$(BENCH)/sysroot/unpacked: | $(AFTER_SETUP)
	sh tests/aarch64/sysroot.sh $(@D) rocksdb-tools clang python3-dbg
	@touch $@

# A pattern, so that one run makes both.
$(BENCH)/%-10m.data $(BENCH)/%-1m.data: tests/bench/make_%.py $(BENCH)/sysroot/unpacked $(BENCH_WRITERS) $(wildcard tests/emulator/*.[chp]*)
	$(RUN_PYTHON) $< $(BENCH)/sysroot $(BENCH)/$*-10m.data $(BENCH)/$*-1m.data

$(abspath $(BUILD))/duckdb/bin/duckdb:
	@command -v micromamba >/dev/null || { echo "The benchmark installs DuckDB with micromamba, which is not on PATH." \
	    "Install it, or name a DuckDB that you have: make bench DUCKDB=/usr/local/bin/duckdb" >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(BUILD))/duckdb --override-channels --channel conda-forge duckdb-cli
