TEST_PACKAGES += strace
