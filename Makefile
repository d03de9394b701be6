# `make` builds build/spescope. The other targets are listed in README.md.

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= python3
HOST_MACHINE := $(shell uname -m)
# What comes before the names of the tools for AArch64. There they are the host's own.
CROSS ?= $(if $(filter aarch64,$(HOST_MACHINE)),,aarch64-linux-gnu-)

MODULES = ncursesw libelf libdw sqlite3 libzstd zlib liblzma $(MORE_MODULES)
# Packages go by Debian's names, which install-packages.sh translates.
BUILD_PACKAGES := gcc libc6-dev make pkg-config libncurses-dev libelf-dev libdw-dev libsqlite3-dev libiberty-dev \
    libzstd-dev zlib1g-dev liblzma-dev
DEMO_PACKAGES := python3 ncurses-base $(if $(CROSS),gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
TEST_PACKAGES := g++ gfortran clang lld binutils-x86-64-linux-gnu tmux linux-perf debuginfod clang-format clang-tidy \
    shellcheck pyflakes3 mypy $(if $(CROSS),libstdc++6-arm64-cross)

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
LANGUAGE := -std=c17 -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -D_FILE_OFFSET_BITS=64 -pthread -I. -Isrc -I$(BUILD)
LIBRARY_FLAGS = $(filter -I%,$(shell $(PKG_CONFIG) --cflags $(MODULES) 2>/dev/null))
LIBRARIES = $(FIRST_LIBRARIES) $(shell $(PKG_CONFIG) --libs $(MODULES) 2>/dev/null) -liberty -ldl -lm -pthread $(MORE_LIBRARIES)
# At -O2, gcc leaves a loop alone unless it can tell that the count is a multiple of the vector's width.
VECTORS := $(shell $(CC) -fvect-cost-model=dynamic -E -x c /dev/null >/dev/null 2>&1 && echo -fvect-cost-model=dynamic)
# Position-independent, because the SQLite extension shares the objects.
COMPILE = $(CC) $(LANGUAGE) $(LIBRARY_FLAGS) $(WARNINGS) -fPIC -fvisibility=hidden $(VECTORS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

# files_under FOLDERS,PATTERNS. A minimal system has no find until `make setup` has run.
files_under = $(foreach path,$(wildcard $(1:=/*)),$(filter $2,$(path)) $(call files_under,$(path),$2))
SOURCES := $(sort $(filter-out src/extension/% src/packaging/% src/preload/%,$(call files_under,src decode store ui,%.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
C_FILES := $(sort $(filter-out tests/guest/module/% tests/driver/module/%,$(call files_under,src decode store ui tests,%.c %.h)))
# The first is the default.
THEMES := themes/dark.theme themes/light.theme
THEMES += $(filter-out $(THEMES),$(sort $(wildcard themes/*.theme)))
PROGRAM := $(BUILD)/spescope
TEST_ENVIRONMENT := SPESCOPE=$(abspath $(PROGRAM)) CROSS=$(CROSS) PYTHONPATH=tests
RUN_PYTHON := $(TEST_ENVIRONMENT) $(PYTHON) -B

# ONLY='WORD...' runs the tests with one of the words in their names; JOBS=N runs N classes of them at once.
RUN_TESTS = $(PYTHON) -B tests/run.py --only '$(ONLY)' $(JOBS:%=--jobs %) $(SLOWEST:%=--slowest %)

# Whatever is asked for beside `setup` waits for it, even under -j.
AFTER_SETUP := $(filter setup,$(MAKECMDGOALS))

.PHONY: all setup demo screenshot test test-guest test-captures lint format clean
.DELETE_ON_ERROR:

all: $(PROGRAM)

# Each adds its own packages, flags and targets.
include $(sort $(wildcard src/packaging/*.mk tests/*/*.mk))

# Beside targets that only build or show the demo, it installs no more than they need. Alone, it installs all.
SETUP_FOR := $(or $(filter-out setup clean,$(MAKECMDGOALS)),test)
SETUP_DEMO = $(filter-out all install standalone,$(SETUP_FOR))
SETUP_TESTS = $(filter-out demo,$(SETUP_DEMO))
setup:
	@sh src/packaging/install-packages.sh $(filter-out $(OPTIONAL_PACKAGES),$(BUILD_PACKAGES)) \
	    $(if $(SETUP_DEMO),$(DEMO_PACKAGES)) $(if $(filter standalone,$(SETUP_FOR)),$(STATIC_COMPILER)) \
	    --optional $(OPTIONAL_PACKAGES) $(if $(SETUP_DEMO),llvm-runtime) \
	    $(if $(SETUP_TESTS),--tests $(TEST_PACKAGES) $(if $(filter x86_64,$(HOST_MACHINE)),$(GUEST_PACKAGES)))

$(BUILD)/checked: src/packaging/check-packages.sh | $(AFTER_SETUP)
	@CC="$(CC)" CPPFLAGS="$(CPPFLAGS)" PKG_CONFIG="$(PKG_CONFIG)" sh $<
	@mkdir -p $(@D) && touch $@

$(BUILD)/themes.inc: src/packaging/embed-themes.sh $(THEMES) | $(BUILD)/checked
	sh $^ > $@

$(BUILD)/ui/term/theme.o: $(BUILD)/themes.inc

$(BUILD)/%.o: %.c Makefile | $(BUILD)/checked
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(PROGRAM): $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(filter-out $(BUILD)/src/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# The capture maps it as position-independent, which is not the default on RHEL.
$(BUILD)/demo/faults: tests/demo/faults.c | $(AFTER_SETUP)
	@command -v $(CROSS)gcc >/dev/null || { echo "The demo needs $(CROSS)gcc: run 'make setup demo'." >&2; exit 1; }
	@mkdir -p $(@D)
	$(CROSS)gcc -std=c17 -D_DEFAULT_SOURCE -O2 -g -fPIE -pie -pthread -Wl,--build-id $(WARNINGS) $< -o $@

$(BUILD)/demo/synthetic-demo.data: $(BUILD)/demo/faults tests/demo/make_capture.py $(wildcard tests/support/*.py)
	$(RUN_PYTHON) tests/demo/make_capture.py $< $@

demo: $(PROGRAM) $(BUILD)/demo/synthetic-demo.data
	@if [ -t 0 ] && [ -t 1 ]; then $(PROGRAM) browse $(lastword $^); else $(PROGRAM) report $(lastword $^); fi

screenshot: $(PROGRAM) $(BUILD)/demo/synthetic-demo.data
	$(RUN_PYTHON) tests/demo/screenshot.py $(lastword $^)

# The workload that recording is tested on, with frame pointers and without.
$(BUILD)/spin $(BUILD)/spin-bare: tests/support/spin.c | $(BUILD)/checked
	$(CC) $(LANGUAGE) $(WARNINGS) -O1 -f$(if $(findstring bare,$(@F)),,no-)omit-frame-pointer -Wl,--build-id $< -o $@

test: $(PROGRAM) $(BUILD)/unit-tests $(BUILD)/demo/synthetic-demo.data $(BUILD)/spin $(BUILD)/spin-bare
	$(TEST_ENVIRONMENT) $(RUN_TESTS) --unit $(BUILD)/unit-tests cli tui

test-guest: $(PROGRAM) $(BUILD)/spin $(BUILD)/guest/ready
	$(TEST_ENVIRONMENT) $(RUN_TESTS) guest

test-captures: $(PROGRAM)
	@test -d "$(CAPTURES)" || { echo "Name the folder of real recordings: make $@ CAPTURES=DIR" >&2; exit 2; }
	CAPTURES=$(abspath $(CAPTURES)) $(TEST_ENVIRONMENT) $(RUN_TESTS) captures

# A stamp for each file, so that only what changed is checked again.
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.tidy,$(filter %.c,$(C_FILES)))
$(BUILD)/lint/%.tidy: %.c .clang-tidy | $(BUILD)/themes.inc $(BUILD)/decoders.h
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(LIBRARY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	clang-tidy --quiet $< -- $(LANGUAGE) $(LIBRARY_FLAGS)
	@touch $@

lint: $(TIDY_STAMPS)
	@clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -B tests/layers.py
	shellcheck .ci/run src/packaging/*.sh src/packaging/*.bash
	pyflakes3 tests
	MYPYPATH=tests mypy --strict --cache-dir $(BUILD)/mypy --explicit-package-bases \
	    tests/*.py tests/support/*.py tests/demo/*.py tests/bench/*.py tests/fuzz/*.py

format:
	@clang-format -i $(C_FILES)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d) $(TIDY_STAMPS:=.d)
