# pprof comes with Go. Debian 12's Go is old, so this one is conda-forge's, in a folder of its own.

GO_PREFIX ?= $(abspath $(BUILD))/go

test-consumers: $(GO_PREFIX)/bin/go $(BUILD)/demo/synthetic-demo.data
test-consumers: export SPESCOPE_GO_BIN := $(GO_PREFIX)/bin

$(GO_PREFIX)/bin/go:
	@command -v micromamba >/dev/null || { echo "The tests of pprof install Go with micromamba, which is not on PATH." \
	    "Install it, or name a Go that you have: make test-consumers GO_PREFIX=/usr/local/go" >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(GO_PREFIX) --override-channels --channel conda-forge go-nocgo
