# Exports, read by the programs that they are for. Not part of `make setup`: those programs are large.
# Other .mk files in this folder append to CONSUMER_PACKAGES, and may give the target more prerequisites.

CONSUMER_PACKAGES += bolt-19 clang-19 llvm-19

.PHONY: test-consumers

test-consumers: $(PROGRAM) | $(AFTER_SETUP)
	@sh src/packaging/install-packages.sh $(CONSUMER_PACKAGES)
	$(TEST_ENVIRONMENT) $(RUN_TESTS) consumers
