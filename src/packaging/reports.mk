# The style sheet and the script of an HTML report are compiled into the program.

$(BUILD)/page.inc: src/packaging/embed-page.sh store/report/page.css store/report/page.js | $(BUILD)/checked
	sh $^ > $@

$(BUILD)/store/report/html.o $(BUILD)/lint/store/report/html.tidy: $(BUILD)/page.inc
