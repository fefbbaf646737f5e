PREFIX ?= /usr/local
GO ?= go

# Tests see none of this shell's keys or model settings.
CLEAN_ENV = env -i PATH="$$PATH" HOME="$$HOME" $$(env | grep -E '^(GO[A-Z0-9]*|CGO_ENABLED|TMPDIR|DOCKER_[A-Z_]*|XDG_RUNTIME_DIR|RALPH_BOX_[A-Z_]*|SSL_CERT_[A-Z]*)=[^ ]*$$')
# Those that download also get the way to the registries.
HOST_NETWORK = $$(env | grep -iE '^((https?|no)_proxy|NODE_EXTRA_CA_CERTS|npm_config_registry|CONDA_CHANNEL_ALIAS)=[^ ]*$$')

# The tests that use the providers' SDKs are a module of their own, which ./... does not reach.
SDK_TESTS = internal/e2e/sdktest

.PHONY: build guests own-guest share install uninstall demo test test-short test-agents test-cluster bench bench-lanes bench-cluster lint

# The host and the guest are built alike, so that they share one compiled standard library.
STATIC_GO = CGO_ENABLED=0 $(GO)
BUILD = $(STATIC_GO) build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/ralph-box ./cmd/ralph-box
GUESTS = $(STATIC_GO) run -trimpath ./internal/guest/guestbin/gen

INSTALL_TO = $(DESTDIR)$(PREFIX)
SHARED = man/man1/ralph-box.1 bash-completion/completions/ralph-box zsh/site-functions/_ralph-box fish/vendor_completions.d/ralph-box.fish

build: guests
	$(BUILD)

guests:
	$(GUESTS) amd64 arm64

# Enough for an engine on this machine.
own-guest:
	$(GUESTS) $$($(GO) env GOHOSTARCH)

# The man page and the completions.
share: build
	packaging/generate.sh bin/share bin/ralph-box

install: share
	mkdir -p "$(INSTALL_TO)/bin"
	install -m 755 bin/ralph-box "$(INSTALL_TO)/bin/ralph-box"
	for f in $(SHARED); do mkdir -p "$(INSTALL_TO)/share/$${f%/*}" && install -m 644 bin/share/$$f "$(INSTALL_TO)/share/$$f" || exit; done

uninstall:
	rm -f "$(INSTALL_TO)/bin/ralph-box"
	for f in $(SHARED); do rm -f "$(INSTALL_TO)/share/$$f" || exit; done

demo: own-guest
	$(BUILD)
	bin/ralph-box demo

test: own-guest
	$(CLEAN_ENV) $(GO) test -timeout 30m -parallel 4 ./...
	$(CLEAN_ENV) $(GO) -C $(SDK_TESTS) test ./...

# These tests make thousands of small files, which is a third faster in memory.
IN_MEMORY = $$(grep -s ' /dev/shm ' /proc/mounts | grep -qv noexec && echo TMPDIR=/dev/shm)

# All that needs no engine, with fewer seeds. Some of these tests only wait, so more run at once.
test-short:
	$(CLEAN_ENV) $(IN_MEMORY) $(GO) test -short -p 4 -parallel 8 ./...
	$(CLEAN_ENV) $(GO) -C $(SDK_TESTS) test -short ./...

# Fetches the four agent CLIs, builds real images, and runs them in boxes. It needs mmdebstrap, micromamba, npm and
# the package registries. Many of these tests only wait, so more run at once.
test-agents: own-guest
	$(CLEAN_ENV) $(HOST_NETWORK) $(GO) test -count=1 -timeout 30m -p 1 -parallel 6 -tags realagents -run '^TestReal(Agent|Image)' ./images ./internal/testkit/testimage ./internal/e2e

# Needs .ci/own-cluster, running in the folder RALPH_BOX_TEST_CLUSTER. One package at a time, since some tests restart it.
test-cluster: own-guest
	$(CLEAN_ENV) $(HOST_NETWORK) $(GO) test -count=1 -timeout 90m -p 1 -parallel 8 -tags kubernetes,$(CLUSTER_TAGS) -run '^Test(Cluster|Conformance)' ./sandbox ./internal/e2e

# One after another, so that nothing else is using the machine.
bench: own-guest
	$(CLEAN_ENV) $(GO) test -timeout 60m -run '^$$' -bench . -skip BenchmarkLanes -benchtime 1x ./internal/e2e

# Half an hour. For a trial: make bench-lanes LANES='-lanes.items 16 -lanes.scale 0.1'
bench-lanes: own-guest
	$(CLEAN_ENV) $(GO) test -timeout 60m -run '^$$' -bench BenchmarkLanes -benchtime 1x ./internal/e2e $(LANES)

# Six minutes, on the same cluster.
bench-cluster: own-guest
	$(CLEAN_ENV) $(GO) test -timeout 60m -tags kubernetes -run '^$$' -bench BenchmarkCluster -benchtime 1x ./internal/e2e

lint:
	golangci-lint run ./...
	cd $(SDK_TESTS) && golangci-lint run ./...
