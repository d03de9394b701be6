# Reports go through GitHub's Markdown renderer and a real browser, and the page's script through a linter.

CONSUMER_PACKAGES += cmark-gfm chromium eslint

test-consumers: $(BUILD)/demo/synthetic-demo.data $(BUILD)/demo/synthetic-fixed.data
