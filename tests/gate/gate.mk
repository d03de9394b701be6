# How often --fail-above is wrong on real programs. It depends on the machine's load, so CI does not run it.

.PHONY: gate-errors
gate-errors: $(PROGRAM)
	$(RUN_PYTHON) -m gate.measure $(TRIALS:%=--trials %)
