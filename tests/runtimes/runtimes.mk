# Not part of `make setup`: Node.js and a JDK are large.

.PHONY: test-runtimes

test-runtimes: $(PROGRAM) | $(AFTER_SETUP)
	@sh src/packaging/install-packages.sh nodejs default-jdk-headless
	$(TEST_ENVIRONMENT) $(RUN_TESTS) runtimes
