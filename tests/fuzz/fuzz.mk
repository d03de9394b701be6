# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target, built with clang under ASan and UBSan.
#   make fuzz         runs each for FUZZ_SECONDS; FUZZ='NAME...' picks some
#   make fuzz-seeds   only runs each on its seeds
# A corpus grows in $(FUZZ_BUILD)/corpus/NAME, and an input that fails is kept as $(FUZZ_BUILD)/failed-NAME-*.

TEST_PACKAGES += clang libclang-rt-dev llvm zstd

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(sort $(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CFLAGS := -O1 -Werror -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_RUN = FUZZ_CODE=$(abspath $(FUZZ_BUILD))/seeds/code \
    $(FUZZ_BUILD)/fuzz_$* -timeout=60 -malloc_limit_mb=512 -artifact_prefix=$(FUZZ_BUILD)/failed-$*-

.PHONY: fuzz fuzz-seeds fuzz-programs

fuzz: $(FUZZ:%=fuzz-run-%)
fuzz-seeds: $(FUZZ:%=fuzz-check-%)

fuzz-run-%: fuzz-programs $(FUZZ_BUILD)/seeds/made
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_RUN) -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 $(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/seeds/$*

fuzz-check-%: fuzz-programs $(FUZZ_BUILD)/seeds/made
	$(FUZZ_RUN) -runs=0 $(FUZZ_BUILD)/seeds/$* 2>$(FUZZ_BUILD)/$*.log || { cat $(FUZZ_BUILD)/$*.log >&2; exit 1; }

$(FUZZ_BUILD)/seeds/made: $(wildcard tests/fuzz/*.py tests/support/*.py) $(THEMES) | $(AFTER_SETUP)
	rm -rf $(@D)
	$(RUN_PYTHON) tests/fuzz/seeds.py $(@D)
	@touch $@

fuzz-programs: | $(AFTER_SETUP)
	@command -v clang >/dev/null || { echo "Fuzzing needs clang: run 'make setup'." >&2; exit 1; }
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ:%=$(FUZZ_BUILD)/fuzz_%)

# These are for the make above, whose BUILD is our FUZZ_BUILD.
.PRECIOUS: $(BUILD)/tests/fuzz/%.o

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/fuzz/harness.o $(filter-out $(BUILD)/src/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBRARIES) -o $@

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
