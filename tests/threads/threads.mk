# The tests in which threads meet, under ThreadSanitizer. Nothing is suppressed.

THREADS_BUILD := $(BUILD)/threads
# The sanitizer does not model fences. Ours only order reads of pages that the kernel writes.
THREADS_CFLAGS := -O1 -g -Werror -fsanitize=thread $(if $(findstring clang,$(CC)),,-Wno-tsan)
# A report goes to a file, because a test may never see the program's standard error or its status.
THREADS_REPORTS := $(abspath $(THREADS_BUILD))/reports
# A test is run if its name holds one of these.
THREADED_TESTS := jobs test_large_chunks time_order many_pieces random_damage interrupted_import what_was_written analysis.test_data cli.record spilling output_formats \
    tui.test_live tui.test_partial tui.test_explorer tui.test_analysis
# With its addresses randomized as much as recent kernels allow, a program does not fit the sanitizer's layout.
# Some containers forbid turning that off.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

.PHONY: test-threads

test-threads: ONLY ?= $(THREADED_TESTS)
test-threads: $(BUILD)/demo/synthetic-demo.data $(BUILD)/spin $(BUILD)/spin-bare
	$(MAKE) BUILD=$(THREADS_BUILD) CFLAGS='$(THREADS_CFLAGS)' $(THREADS_BUILD)/spescope
	cp -R $(BUILD)/demo $(BUILD)/spin $(BUILD)/spin-bare $(THREADS_BUILD)
	rm -rf $(THREADS_REPORTS) && mkdir $(THREADS_REPORTS)
	TSAN_OPTIONS='log_path=$(THREADS_REPORTS)/report exitcode=99 atexit_sleep_ms=0' \
	    SPESCOPE=$(abspath $(THREADS_BUILD))/spescope CROSS=$(CROSS) PYTHONPATH=tests $(FIXED_ADDRESSES) \
	    $(RUN_TESTS) cli tui; \
	    status=$$?; ! grep -rh '' $(THREADS_REPORTS) && exit $$status
