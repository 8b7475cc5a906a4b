# The everyday commands. `make help` lists them.

CARGO ?= cargo
BUILD := $(or $(CARGO_TARGET_DIR),target)
SYSYC := $(BUILD)/release/sysyc
SUITE ?= testcases/benchmarks

.PHONY: build test test-page lint fuzz coverage bench figures update-peers check-counts update-counts allocators submission dist help

build: ## build target/release/sysyc
	$(CARGO) build --release --locked

test: ## install the missing tools, then run the tests
	@scripts/setup.sh run debug arm llvm model peers
	$(CARGO) test --workspace --locked $(ARGS)

test-page: ## test the --emit=html page in Chromium
	@scripts/setup.sh browser
	$(CARGO) build --locked
	scripts/test-page.sh $(BUILD)/debug/sysyc

lint: ## check formatting and lints
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings

fuzz: ## compare generated programs with gcc; ARGS=--help lists the options
	@scripts/setup.sh run
	$(CARGO) build --release --locked -p sysyc -p sysyc-fuzz
	$(BUILD)/release/sysyc-fuzz $(ARGS)

coverage: ## report the lines of opt and codegen that generated programs reach; ARGS as for fuzz
	@scripts/setup.sh run
	$(CARGO) build --locked -p sysyc-fuzz
	scripts/coverage.sh $(BUILD)/debug/sysyc-fuzz $(BUILD)/coverage $(ARGS)

bench: build ## measure sysyc, gcc and clang on SUITE=FOLDER, for TARGET=aarch64|riscv64|both
	@scripts/setup.sh run peers
	@mkdir -p $(BUILD)/bench
	$(SYSYC) bench "$(SUITE)" --target $(or $(TARGET),both) --json $(BUILD)/bench/results.json \
	  --chart $(BUILD)/bench/chart.svg $(ARGS)

# With SYSYC=FILE, these four build nothing.
figures: $(if $(filter file,$(origin SYSYC)),build) ## measure sysyc, and write the results into docs/benchmarks.md and the README
	@scripts/setup.sh run
	scripts/figures.sh $(SYSYC) $(ARGS)

update-peers: $(if $(filter file,$(origin SYSYC)),build) ## record the figures of gcc and clang on the benchmarks
	@scripts/setup.sh run peers
	$(SYSYC) bench testcases/benchmarks --target both --cycles --runs 0 --peers gcc-O2,clang-O3 --no-sysyc \
	  --json testcases/benchmarks/peers.json

check-counts: $(if $(filter file,$(origin SYSYC)),build) ## fail if a benchmark executes more instructions than recorded
	@scripts/setup.sh run
	scripts/counts.sh check $(SYSYC)

update-counts: $(if $(filter file,$(origin SYSYC)),build) ## record the instructions that the benchmarks execute
	@scripts/setup.sh run
	scripts/counts.sh update $(SYSYC)

allocators: build ## compare the register allocators, and write the tables into docs/register-allocation.md
	@scripts/setup.sh run
	scripts/compare-allocators.sh $(SYSYC)

submission: ## write a contest entry for TARGET=aarch64|riscv64
	scripts/submission.sh "$(TARGET)" $(BUILD)/submission/sysyc-$(TARGET)

dist: build ## pack the executable, its man page, completions and docs
	scripts/dist.sh $(SYSYC) $(BUILD)/dist

help: ## list these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s%s\n", $$1, $$2 }' Makefile
