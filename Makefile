# `make` alone lists the targets.
SHELL := bash
.DEFAULT_GOAL := help
.PHONY: help demo cli build install dist quick test test-live test-rest lint synth deploy local deploy-local install-local live simulate noise crosscheck kube truth recipes bench aws-policies fuzz clean

EVENTS ?= events
SEEDS ?= 1000
RUNS ?= 100000
FROM ?= 1
PLANS ?= 5
FUZZTIME ?= 2m
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
STAMP = -ldflags "-X holdfast/internal/cli.version=$(VERSION)"
CDK = PATH="$$(dirname "$$(scripts/tool node)"):$$PATH" CDK_DISABLE_CLI_TELEMETRY=true CDK_DISABLE_VERSION_CHECK=true \
	"$$(scripts/tool cdk)" --no-notices
# Dummy keys and a closed loopback port, for everything that must not reach AWS.
OFFLINE = env -u AWS_PROFILE AWS_ACCESS_KEY_ID=testing AWS_SECRET_ACCESS_KEY=testing AWS_SESSION_TOKEN= AWS_ENDPOINT_URL=http://127.0.0.1:9 \
	AWS_EC2_METADATA_DISABLED=true CDK_DISABLE_CLI_TELEMETRY=true CDK_DISABLE_VERSION_CHECK=true
GO_TEST = PATH="$$(dirname "$$(scripts/tool node)"):$$PATH" RAPID_SEED=$${RAPID_SEED:-1} $(OFFLINE) \
	go test -count=1 -shuffle=on -timeout 30m

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: cli ## Scan the sample events and check a sample plan; FULL=1 shows every finding in full. Needs only Go.
	@bin/holdfast scan $(if $(FULL),--full,--brief) events
	@echo; echo 'Before an apply, on a plan that says "1 to add, 0 to change, 0 to destroy":'; echo
	@bin/holdfast check $(if $(FULL),--full,--brief) testdata/plans/exclusive-resource-strips-on-create/input/plan.json

cli:
	go build $(STAMP) -o bin/holdfast ./cmd/holdfast

build: cli ## Build bin/holdfast, and bin/NAME/bootstrap for each Lambda.
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -buildvcs=false -tags lambda.norpc -trimpath -ldflags "-s -w" -o bin/linux-arm64/ ./functions/...
	@for f in $$(ls functions); do mkdir -p bin/$$f && cp bin/linux-arm64/$$f bin/$$f/bootstrap; done

install: ## Put the CLI in GOBIN, by default ~/go/bin.
	go install $(STAMP) ./cmd/holdfast
	@dir=$$(go env GOBIN); dir=$${dir:-$$(go env GOPATH)/bin}; \
	case ":$$PATH:" in *":$$dir:"*) ;; *) echo "Installed in $$dir, which is not on your PATH yet." ;; esac

dist: ## Build the CLI's archives and the stacks', with checksums, in dist/. SETTINGS=FILE fixes those settings in the stacks.
	VERSION=$(VERSION) SETTINGS="$(SETTINGS)" scripts/dist

quick: ## Run the tests that need only Go, in under a minute.
	RAPID_SEED=$${RAPID_SEED:-1} $(OFFLINE) go test -short ./internal/... ./test/cases ./test/messages ./test/path ./test/compat ./test/imports \
		./test/noise ./test/style ./test/agreement

# Go's test cache is off, since it cannot see the programs that the live tests build.
test: ## Run every test but the long runs, installing what is missing under .cache/.
	@for tool in moto node cfn-lint aws; do scripts/tool $$tool >/dev/null || exit 1; done
	@scripts/chromium >/dev/null
	@$(MAKE) --no-print-directory --jobs=2 --keep-going test-live test-rest

# The live tests take longest, one after another, and often wait for the emulator. So they start first, beside the rest.
test-live:
	$(GO_TEST) ./test/live

test-rest:
	$(GO_TEST) -race ./internal/...
	$(GO_TEST) $$(go list ./infra/... ./test/... ./tools/... | grep -vx -e holdfast/test/live -e holdfast/test/deploy)

lint: ## Run go vet and golangci-lint.
	go vet -tags crosscheck,install,kube,truth ./...
	"$$(scripts/tool golangci-lint)" run --build-tags crosscheck,install,kube,truth --timeout 15m

synth: ## Write the templates to cdk.out, without calling AWS.
	PATH="$$(dirname "$$(scripts/tool node)"):$$PATH" CDK_OUTDIR=cdk.out \
		CDK_DEFAULT_REGION=$${CDK_DEFAULT_REGION:-$${AWS_REGION:-$$AWS_DEFAULT_REGION}} go run ./infra/app

deploy: ## Deploy every stack with your AWS credentials.
	$(CDK) deploy --all

local: ## Replay EVENTS=PATH through the real functions on the emulator, and show what SETTINGS=FILE would send and restore.
	@go build -buildvcs=false -o .cache/local ./tools/local
	@$(OFFLINE) $(if $(SETTINGS),HOLDFAST_SETTINGS="$(SETTINGS)") .cache/local $(if $(V),-v) "$(EVENTS)"

deploy-local: ## Run cdk bootstrap and cdk deploy against the emulator, and read the result back.
	$(OFFLINE) go test -count=1 -timeout 20m -v ./test/deploy

install-local: ## Install a release on the emulator, with the AWS CLI and with OpenTofu, and remove it.
	$(GO_TEST) -tags install -v ./test/install

live: ## Replay every case through the real functions and paste its commands; run the storm, the snapshot and the event history at full size.
	$(GO_TEST) ./test/live -long -run 'TestCases|TestAStorm|TestASecondSnapshot|TestTheEventHistory'
	$(GO_TEST) ./test/paste -long -run TestEveryCommand

simulate: ## Run SEEDS=1000 seeds of the fault simulation, from the seed FROM=1.
	go test ./test/simulate -run Simulation -seeds $(SEEDS) -from $(FROM) -v -timeout 2h

noise: ## Count the findings and changes in RUNS=100000 runs of ordinary work, from the seed FROM=1.
	go test ./test/noise -v -timeout 1h -runs $(RUNS) -from $(FROM)

crosscheck: ## Compare the policy evaluator with an independent one, on requests from the seed FROM=1.
	go test -count=1 -tags crosscheck -v ./test/crosscheck -seed $(FROM)

kube: ## Run real Helm releases on a real kube-apiserver, and paste the mends.
	go test -count=1 -tags kube -v -timeout 20m ./test/kube

truth: ## Hold check's predictions and scan's net changes to PLANS=5 real OpenTofu applies each, on the emulator; and restore what one strips.
	$(OFFLINE) go test -count=1 -tags truth -v -timeout 2h ./test/truth -plans $(PLANS)

recipes: ## Lint the workflow in examples/ci, with the action that it uses.
	scripts/recipes

bench: cli ## Measure the scan beside DuckDB, its growth and memory, check beside jq, and the functions beside an empty one.
	go run ./tools/bench-scan
	go run ./tools/bench-growth
	go run ./tools/bench-check
	$(OFFLINE) go run ./tools/bench-lambda

aws-policies: ## Refresh the table of the services that each of AWS's managed policies is about.
	"$$(dirname "$$(scripts/tool moto)")/python" scripts/aws-policies >internal/core/policy/awsmanaged.txt

fuzz: ## Run each fuzz target for FUZZTIME=2m.
	@go test -list '^Fuzz' ./internal/... | awk '/^Fuzz/ { names = names " " $$1 } /^ok/ { if (names) print $$2 names; names = "" }' | \
	while read -r package names; do for name in $$names; do \
		go test "$$package" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) || exit 1; \
	done; done

clean: ## Remove what was built. Installed tools stay in .cache/.
	rm -rf bin cdk.out dist .cache/synth .cache/functions .cache/app .cache/local
