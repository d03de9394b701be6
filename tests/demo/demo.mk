# The demo after a fix, to compare with: see docs/comparing.md.

DEMO_FIXED := $(BUILD)/demo/fixed

$(DEMO_FIXED)/faults.c: tests/demo/fix.sed tests/demo/faults.c
	@mkdir -p $(@D)
	sed -f $^ > $@

$(DEMO_FIXED)/faults: $(DEMO_FIXED)/faults.c $(BUILD)/demo/faults
	$(CROSS)gcc -std=c17 -D_DEFAULT_SOURCE -O2 -g -fPIE -pie -pthread -Wl,--build-id $< -o $@

# With another seed, as another run would have other samples.
$(BUILD)/demo/synthetic-fixed.data: $(DEMO_FIXED)/faults tests/demo/make_capture.py $(wildcard tests/support/*.py)
	$(RUN_PYTHON) tests/demo/make_capture.py $< $@ 2

demo test test-aarch64 test-threads: | $(BUILD)/demo/synthetic-fixed.data
