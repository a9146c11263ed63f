# Most of this needs only Go. The targets that use real hosts need root on Debian and micromamba, and install the rest.

export CGO_ENABLED := 0
LINTER_VERSION := v2.15.0
LINTER := $(CURDIR)/bin/golangci-lint-$(LINTER_VERSION)
APT := apt-get -qq -o DPkg::Lock::Timeout=600

.PHONY: build programs demo test e2e e2e-long sim sim-bugs soak bench fuzz race dist docs lint lab-up lab-down clean

build:
	go build -o bin/ ./cmd/migrate

programs: build
	go build -C lab -o ../bin/ ./cmd/...

demo: programs
	bin/lab demo

# Building first keeps the minutes that etcd takes out of the tests. Many script tests wait more than they work.
test: programs
	go test -timeout 30m -parallel 4 ./...
	go test -C lab ./...

# make e2e RUN=Pattern runs the tests that match, verbosely.
e2e: programs
	command -v openssl >/dev/null || { $(APT) update && $(APT) install -y openssl; }
	go test -C lab -tags e2e -count 1 -timeout 4h $(if $(RUN),-v -run '$(RUN)',-skip '^Test(Long|Bench)') ./e2e
ifndef RUN
	command -v busybox >/dev/null || { $(APT) update && $(APT) install -y busybox; }
	go test -tags e2e -count 1 ./engine/internal/sshconn
	command -v ansible-inventory >/dev/null || { $(APT) update && $(APT) install -y --no-install-recommends ansible-core; }
	go test -tags e2e -count 1 ./engine/internal/inventory
	go test -tags e2e -count 1 -run OpenSSL ./steps/internal/pki
endif

# These wait for more restarts than CI has time for.
e2e-long:
	$(MAKE) e2e RUN=^TestLong

# make sim SEEDS=7 replays one simulation, and shows its trace.
sim: SEEDS := 1-20000
sim:
	go test -count 1 -timeout 24h -v -run '^TestSimulation$$' ./engine -seeds $(SEEDS)

sim-bugs:
	go test -count 1 -timeout 1h -v -run '^TestPlantedBugs$$' ./engine/internal/sim -plant

# make soak SEEDS=7 replays one run of the fault campaign.
soak: SEEDS := 1-100,1001-1030
soak: programs
	go test -C lab -tags e2e -count 1 -timeout 24h -v -run '^TestCampaign$$' ./e2e -seeds $(SEEDS)

bench:
	$(MAKE) e2e RUN=^TestBench

# Each fuzz target runs for FUZZTIME. make test runs only their seeds.
# Before Go 1.27, the end of a duration can show as "context deadline exceeded", with no failing input. A count, as in
# FUZZTIME=500000x, has no deadline.
FUZZTIME := 30s
fuzz:
	@for file in $$(git grep -l '^func Fuzz' -- '*_test.go'); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			echo $$target; go test ./$${file%/*} -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s || exit; \
		done; \
	done

# The race detector needs a C compiler.
race: programs
	CGO_ENABLED=1 go test -race -timeout 2h -parallel 2 ./...

dist:
	packaging/dist.sh

docs:
	go test ./cmd/migrate -run TestReferenceIsCurrent -update

lint: $(LINTER)
	@unformatted=$$(gofmt -l $$(find . -name '*.go' -not -path './.*')); \
	[ -z "$$unformatted" ] || { echo "not formatted with gofmt: $$unformatted"; exit 1; }
	go vet -tags e2e ./...
	go vet -C lab -tags e2e ./...
	go vet -C lab/rke2/fake ./...
	go vet -C lab/hetzner ./...
	$(LINTER) run
	cd lab && $(LINTER) run
	cd lab/rke2/fake && $(LINTER) run
	cd lab/hetzner && $(LINTER) run

$(LINTER):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	mv bin/golangci-lint $@

lab-up: programs
	bin/lab up

lab-down: programs
	bin/lab down

clean:
	rm -rf bin dist lab/.bin
