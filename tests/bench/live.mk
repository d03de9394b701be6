$(BUILD)/bench/live-refresh: $(BUILD)/tests/bench/live_refresh.o $(filter-out $(BUILD)/src/main.o,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

-include $(BUILD)/tests/bench/live_refresh.d
