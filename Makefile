PREFIX ?= $(HOME)/.local
DIST ?= dist
export CGO_ENABLED = 0
# With one set of flags, every target shares what the others compiled.
export GOFLAGS += -trimpath

.PHONY: build install demo test test-stress test-work test-hosts test-platforms dist bench lint

build:
	go build -ldflags='-s -w' -o bin/ackit ./cmd/ackit

install: build
	install -D -m 755 bin/ackit "$(DESTDIR)$(PREFIX)/bin/ackit"

demo: build
	sh docs/demo/run.sh bin/ackit

test:
	go test -timeout 30m ./...

# Each race at full length. On two cores, expect over an hour.
test-stress:
	go test ./sandbox -run Race -timeout 6h -v -tries 100000
	go test ./cmd/ackit -run 'TestNetwork$$/races' -timeout 6h -v -tries 100000
	go test ./cmd/ackit -run TestCheckHookAndKernelAgree -timeout 60m -seeds 500
	go test ./cmd/ackit -run TestUndo -timeout 60m -undo-seeds 1000
	go test ./cmd/ackit -run TestGit -timeout 2h -git-seeds 100

# Real toolchains and CPython's own file tests, with and without ackit.
test-work:
	go test -tags work -timeout 30m ./cmd/ackit -run TestWork

# Installs the pinned agents, and runs them offline against a scripted model.
test-hosts:
	go test -tags hosts -timeout 20m -parallel 4 ./integrations/hosts

# As root: a container, Debian's kernels under emulation, and the packages.
test-platforms:
	go test -tags platforms -count=1 -timeout 2h ./integrations/platforms $(ARGS)

# VERSION=1.2.3 overrides the git tag, and ONLY=linux/amd64 builds one target.
dist:
	go run -C cmd/dist . -out "$(abspath $(DIST))" -version "$(VERSION)" -only "$(ONLY)"

# As root, on an idle machine. It needs bubblewrap, ripgrep, socat and Node.
bench: build
	npm install --prefix bin/peers --no-audit --no-fund --loglevel error @anthropic-ai/sandbox-runtime@0.0.84
	go build -o bin/bench ./cmd/bench
	bin/bench
	go test ./lifecycle/gateway -run '^$$' -bench Gateway
	go test -tags hosts ./integrations/hosts -run '^$$' -bench Session -benchtime 3x

lint:
	go vet -tags hosts,platforms,dist,work ./...
	go vet -C cmd/dist .
	GOOS=darwin go vet ./...
	golangci-lint run --build-tags hosts,platforms,dist,work ./...
