# The everyday commands. CMake does the building; see `make help`.

BUILD ?= build
VENV ?= .venv
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
FUZZ ?= $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_SECONDS ?= 600
CLANG ?= clang++

python := $(abspath $(VENV))/bin/python
program := $(BUILD)/markovkit
arm_libraries := $(abspath $(BUILD))-arm/libraries
with_built_package := PYTHONPATH=$(abspath $(BUILD))/python

# These are looked up when a recipe runs, which is after `deps` has installed them. Through the
# environment they also reach the builds that the packaging tests make.
tools = $$(command -v ninja >/dev/null && echo CMAKE_GENERATOR=Ninja) \
        $$(command -v ccache >/dev/null \
           && echo CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache)
configure = env $(tools) cmake -S . --log-level=WARNING $(CMAKE_FLAGS)
python_flags = $$(test -e $(VENV)/.test \
                  && echo -DMARKOVKIT_PYTHON=ON -DPython_EXECUTABLE=$(python) \
                  || echo -DMARKOVKIT_PYTHON=OFF)

# Runs the C++ tests of a build on every core, in more shards than cores so that they end together.
shards = $$((4 * $(JOBS)))
cpp_tests = seq 0 $$(($(shards) - 1)) | xargs -P $(JOBS) -I @ \
            env GTEST_TOTAL_SHARDS=$(shards) GTEST_SHARD_INDEX=@ \
            $(2) $(1)/tests/cpp/markovkit_tests --gtest_brief=1

.PHONY: all help deps demo everything test test-torch test-arm test-installs bench sweep width \
        bench-kernels lint format sanitize fuzz clean
.NOTPARALLEL:

all: deps ## Build the program, build/markovkit
	@$(configure) -B $(BUILD) $(python_flags)
	cmake --build $(BUILD) -j $(JOBS) --target markovkit_program

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 15

deps: ## Install the system packages that are missing
	@scripts/install-packages build python

demo: all ## Fit two regimes to US GDP growth and print them
	@echo
	$(program) fit hmm examples/us_gdp.csv --states 2 -o $(BUILD)/us_gdp.json
	@echo
	$(program) decode $(BUILD)/us_gdp.json examples/us_gdp.csv --format segments

everything: deps $(VENV)/.test ## Build the program, the Python module and the tests
	@$(configure) -B $(BUILD) $(python_flags)
	cmake --build $(BUILD) -j $(JOBS)

test: everything ## Run the C++, program, packaging and Python tests
	$(call cpp_tests,$(BUILD))
	env $(tools) $(with_built_package) MARKOVKIT_BUILD=$(abspath $(BUILD)) $(python) -m pytest tests

test-torch: everything ## Run the tests that need PyTorch, after installing a CPU build of it
	$(with_built_package) scripts/with-torch $(python) -m pytest tests/python/test_torch_*.py \
	  "tests/python/test_docs.py::test_examples_run[torch.md]"

test-arm: deps ## Build the C++ tests for 64-bit Arm, and run them under qemu
	@scripts/install-packages arm
	test -e $(arm_libraries)/usr || scripts/arm-libraries $(arm_libraries)
	@$(configure) -B $(BUILD)-arm --toolchain cmake/arm.cmake -DMARKOVKIT_CUDA=OFF -DMARKOVKIT_AUDIO=OFF
	cmake --build $(BUILD)-arm -j $(JOBS) --target markovkit_tests
	$(call cpp_tests,$(BUILD)-arm,qemu-aarch64 -L /usr/aarch64-linux-gnu \
	  -E GCONV_PATH=$(arm_libraries)/usr/lib/aarch64-linux-gnu/gconv \
	  -E LD_LIBRARY_PATH=$(arm_libraries)/usr/lib/aarch64-linux-gnu:$(arm_libraries)/lib/aarch64-linux-gnu)

test-installs: deps ## Install from a wheel, an sdist and a git URL, and use each
	scripts/try-installs

bench: everything $(VENV)/.bench ## Time the Python package beside its peers
	@scripts/install-packages bench
	$(with_built_package) $(python) bench/compare.py $(BENCH_FLAGS)

sweep: everything $(VENV)/.bench ## The same over many shapes of model and data
	@scripts/install-packages bench
	$(with_built_package) $(python) bench/sweep.py $(BENCH_FLAGS)

width: everything $(VENV)/.bench ## Time every operation through C++, Python and the program
	@scripts/install-packages bench peers
	@$(configure) -B $(BUILD) $(python_flags) -DMARKOVKIT_BENCH=ON
	cmake --build $(BUILD) -j $(JOBS) --target markovkit_width
	$(with_built_package) MARKOVKIT_BUILD=$(abspath $(BUILD)) $(python) -m bench.width $(BENCH_FLAGS)

bench-kernels: deps ## Time the kernels, whole C++ calls and the machine's peak
	@scripts/install-packages bench
	@$(configure) -B $(BUILD) $(python_flags) -DMARKOVKIT_BENCH=ON
	cmake --build $(BUILD) -j $(JOBS) --target markovkit_bench
	$(BUILD)/bench/markovkit_bench --benchmark_min_time=0.1 $(BENCH_FLAGS)

lint: everything $(VENV)/.lint ## Run clang-format, clang-tidy, ruff and mypy
	@scripts/install-packages lint
	$(python) -m ruff format --check .
	$(python) -m ruff check .
	$(python) -m mypy
	@$(configure) -B $(BUILD)-lint $(python_flags) -DMARKOVKIT_BENCH=ON -DMARKOVKIT_BATCHES=OFF
	scripts/cpp-files | xargs clang-format --dry-run --Werror
	scripts/cpp-files | grep -E '\.(cpp|cu)$$' | JOBS=$(JOBS) xargs scripts/tidy $(BUILD)-lint

format: $(VENV)/.lint ## Reformat the C++ and the Python
	@scripts/install-packages lint
	$(python) -m ruff format .
	scripts/cpp-files | xargs clang-format -i

sanitize: deps ## Run the C++ tests under AddressSanitizer and UBSan
	@$(configure) -B $(BUILD)-sanitize -DMARKOVKIT_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug \
	  -DCMAKE_CXX_FLAGS_DEBUG="-Og -g1"
	cmake --build $(BUILD)-sanitize -j $(JOBS) --target markovkit_tests
	$(call cpp_tests,$(BUILD)-sanitize)

fuzz: deps ## Fuzz each parser for ten minutes, with Clang's libFuzzer
	@$(configure) -B $(BUILD)-fuzz -DMARKOVKIT_FUZZ=ON -DMARKOVKIT_CUDA=OFF \
	  -DCMAKE_CXX_COMPILER=$(CLANG) -DCMAKE_CXX_FLAGS_RELEASE=-O1
	cmake --build $(BUILD)-fuzz -j $(JOBS) --target markovkit_fuzz
	echo $(FUZZ) | xargs -n 1 -P $(JOBS) tests/fuzz/run $(BUILD)-fuzz $(FUZZ_SECONDS)

clean: ## Remove what was built
	rm -rf $(BUILD) $(addprefix $(BUILD)-,lint sanitize arm fuzz)

# The linters are pinned, as each release finds new things.
$(VENV)/.lint: $(VENV)/.test Makefile
	$(python) -m pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
	touch $@

# A stamp for each of pyproject.toml's extras that is installed.
$(VENV)/.%: pyproject.toml | deps
	test -x $(python) || $(PYTHON) -m venv $(VENV)
	$(python) -m pip install --quiet --disable-pip-version-check tomli
	$(python) scripts/requirements.py $* > $@.txt
	$(python) -m pip install --quiet --disable-pip-version-check -r $@.txt
	touch $@
