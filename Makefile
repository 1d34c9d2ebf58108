# `make help` lists the targets; CONTRIBUTING.md has the details.
VERSION := 0.1.0
BUILD ?= build
WHEELS ?= $(BUILD)/cuda
TOOLS ?= $(BUILD)/tools

ifndef PREBUILT
override CUDA_HOME := $(shell CUDA_HOME='$(CUDA_HOME)' scripts/toolkit.sh locate $(WHEELS))
else
CUDA_HOME ?= $(abspath $(wildcard $(WHEELS)))
endif
export BUILD CC CUDA_HOME CXX TOOLS WHEELS

CFLAGS ?= -O2 -g
override CPPFLAGS += -I. -isystem $(CUDA_HOME)/include -isystem $(CUDA_HOME)/extras/CUPTI/include
override CPPFLAGS += -D_GNU_SOURCE -DTUNECTL_VERSION='"$(VERSION)"'
override CFLAGS += -std=c17 -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(WERROR)
override CFLAGS += -ffunction-sections -fdata-sections
override LDFLAGS += -Wl,--gc-sections
LDLIBS := -lcjson -lsqlite3 -lyaml -lcrypto -lz -ldl -lm -pthread
TEST_CPPFLAGS := -DBUILD_FOLDER='"$(BUILD)"'
ifdef SANITIZE
override CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

MODULES := base kernels compile gpu objectives draft controls search
LIBRARY_SOURCES := $(sort $(shell find $(MODULES) -name '*.c'))
CLI_SOURCES := $(sort $(shell find cli -name '*.c'))
EMBEDDED := $(sort $(shell find kernels gpu compile objectives controls cli -name '*.cu' -o -name '*.cuh' -o -name '*.yaml' \
	-o -name '*.in' -o -name '*.json') $(wildcard kernels/runtime/*.h) $(shell find python/tunectl -name '*.py'))
GPU_TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/gpu/test_*.c)))
TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/*/test_*.c)))
BENCHES := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c)) $(BUILD)/bench/duel
FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 60
TRITON ?= $(BUILD)/triton
TRITON_RELEASES ?= 3.6.0 3.9.0
TRITON_TESTS := capture_hooks overlay_hooks

# Those of the test programs $1 that ONLY names, as in ONLY='gemm cold'; all of them without it.
chosen = $(if $(ONLY),$(foreach name,$(ONLY),$(or $(filter %/test_$(name),$1), \
	$(error ONLY: there is no test_$(name) among these tests))),$1)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

# Starts a recipe line: prints a short label, or with V=1 the command.
step = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '%-5s %s\n' $1 $2;))

# A recipe that installs what group $1 lacks and then builds $2. A second make does the building,
# because the toolkit may have arrived only now.
ifndef PREBUILT
define prepare
@scripts/dependencies.sh install $1
+@$(MAKE) --no-print-directory $2
endef
endif

# A recipe that keeps the text $1 in the target, so that what depends on it follows the text.
define remember
@mkdir -p $(@D)
@printf '%s\n' '$(subst ','\'',$1)' >$@.new
@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
endef

.PHONY: all bench clean demo docs fuzz help test test-gpu test-triton tests FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/tunectl

help:
	@echo 'make           builds $(BUILD)/tunectl; installs nothing'
	@echo 'make demo      tunes the quickstart, on a GPU or from a recording'
	@echo 'make test      runs every test; those that need a GPU are skipped without one'
	@echo 'make test-gpu  runs the tests that need a GPU, and fails without one'
	@echo 'make test-triton runs the tests that need Triton, with its oldest and newest release'
	@echo 'make tests     builds the tests without running them'
	@echo 'make bench     builds the programs of bench/'
	@echo 'make docs      writes docs/commands.md from the option tables'
	@echo 'make install   installs under PREFIX (/usr/local), within DESTDIR; make uninstall undoes it'
	@echo 'make dist      packs the last commit into a tarball; make deb builds a Debian package'
	@echo 'make fuzz      runs the libFuzzer targets of tests/fuzz/; needs clang'
	@echo 'make lint      runs the formatters and linters; make format fixes the layout'
	@echo 'demo, lint and the test targets install what they lack, unless PREBUILT=1.'

demo:
	$(call prepare,build,all)
	@scripts/demo.sh

test:
	$(call prepare,test,all $(call chosen,$(TESTS)))
	@tests/run.sh $(call chosen,$(TESTS))

test-gpu:
	$(call prepare,test,all $(call chosen,$(GPU_TESTS)))
	@TUNECTL_REQUIRE_GPU=1 tests/run.sh $(call chosen,$(GPU_TESTS))

test-triton: $(TRITON_RELEASES:%=$(TRITON)/%)
	+@for release in $(TRITON_RELEASES); do \
		echo "With Triton $$release:"; \
		PYTHONPATH=$(abspath $(TRITON))/$$release $(MAKE) --no-print-directory test \
			ONLY='$(TRITON_TESTS)' || exit; \
	done

$(TRITON)/%:
	@scripts/dependencies.sh install triton
	@echo 'Installing Triton $* into $@'
	@PIP_ROOT_USER_ACTION=ignore $${PYTHON:-python3} -m pip install --quiet --upgrade --target $@.partial triton==$*
	@mv $@.partial $@

tests: all $(TESTS)

bench: $(BENCHES)

docs: all
	$(BUILD)/tunectl --markdown-page >docs/commands.md

fuzz:
	+@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz WHEELS=$(WHEELS) CC=clang SANITIZE=1 \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__' $(FUZZERS:%=fuzz-%)

# Starts from the samples in tests/data, and keeps what it learns, and any failure, in the build.
fuzz-%: $(BUILD)/fuzzers/%
	@mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=20 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* tests/data/$*

clean:
	rm -rf $(BUILD)

$(BUILD)/dependencies-found: scripts/dependencies.sh
	@scripts/dependencies.sh check build
	@mkdir -p $(@D) && touch $@

$(BUILD)/flags: FORCE | $(BUILD)/dependencies-found
	$(call remember,$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))

$(BUILD)/files: FORCE
	$(call remember,$(LIBRARY_SOURCES) $(EMBEDDED))

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/tests/%.o: tests/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CC) $(CPPFLAGS) $(TEST_CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/embedded_files.o: $(EMBEDDED) scripts/embed.sh base/embedded.h $(BUILD)/files \
		$(BUILD)/flags
	@mkdir -p $(@D)
	$(call step,EMBED,$@)scripts/embed.sh $(EMBEDDED) >$(@:.o=.c)
	@$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(@:.o=.c)

$(BUILD)/libtunectl.a: $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/obj/embedded_files.o
$(BUILD)/libsupport.a: $(call objects,$(wildcard tests/support/*.c))
$(BUILD)/libtunectl.a $(BUILD)/libsupport.a:
	@rm -f $@
	$(call step,AR,$@)$(AR) rcs $@ $^

$(BUILD)/tunectl: $(call objects,$(CLI_SOURCES)) $(BUILD)/libtunectl.a
	$(call step,LINK,$@)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libtunectl.a
	@mkdir -p $(@D)
	$(call step,LINK,$@)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(LDLIBS) -lcmocka

# The gate of `bench` judges what only a GPU would give it, so its test calls it directly.
# So do the tests of how long settings are cut, and of how tables are folded.
$(BUILD)/tests/cli/test_gate: $(call objects,$(filter-out cli/main.c,$(CLI_SOURCES)))
$(BUILD)/tests/cli/test_report: $(call objects,cli/print/label.c)
$(BUILD)/tests/cli/test_table: $(call objects,cli/frame/table.c)

# The commands themselves on a double of the GPU, for tests to run.
DOUBLED := gpu_option_open gpu_option_wait source_gpu source_gpu_set_up worker_close worker_info
$(filter-out $(GPU_TESTS),$(TESTS)): | $(BUILD)/tests/tunectl-double
$(BUILD)/tests/tunectl-double: $(call objects,$(CLI_SOURCES) $(wildcard tests/double/*.c)) \
		$(BUILD)/libsupport.a $(BUILD)/libtunectl.a
	@mkdir -p $(@D)
	$(call step,LINK,$@)$(CC) $(CFLAGS) $(LDFLAGS) $(DOUBLED:%=-Wl,--wrap=%) -o $@ $^ $(LDLIBS) -lcmocka

# These load generated launchers, which find a double of the driver in the test program.
LAUNCHER_TESTS := $(filter $(BUILD)/tests/launcher/%,$(TESTS))
$(LAUNCHER_TESTS): $(call objects,$(filter-out tests/launcher/test_%,$(wildcard tests/launcher/*.c)))
$(LAUNCHER_TESTS): LDLIBS += -pthread -rdynamic

$(BUILD)/bench/duel: $(call objects,$(wildcard bench/duel/*.c))
$(filter-out %/duel,$(BENCHES)): $(BUILD)/bench/%: $(BUILD)/obj/bench/%.o
$(BENCHES): $(BUILD)/libtunectl.a
	@mkdir -p $(@D)
	$(call step,LINK,$@)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS)

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/libtunectl.a
	@mkdir -p $(@D)
	$(call step,LINK,$@)$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

include scripts/install.mk scripts/lint.mk

-include $(shell find $(BUILD)/obj $(BUILD)/tidy -name '*.d' 2>/dev/null)
