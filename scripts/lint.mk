# `make lint` and `make format`. Included by the Makefile.
SOURCE_FOLDERS := $(wildcard $(MODULES) cli python tests bench examples scripts)
named = $(sort $(shell find $(SOURCE_FOLDERS) -name '$1'))

C_SOURCES = $(call named,*.c)
FORMATTED = $(C_SOURCES) $(call named,*.h) $(call named,*.cu) $(call named,*.cuh)
TEMPLATES = controls/launcher/launcher.h.in $(call named,*.py.in)
DOUBLED_HEADERS = $(foreach name,served grouped layer,$(BUILD)/tidy/$(name)/$(name).h)
GENERATED_PYTHON = $(BUILD)/tidy/quickstart/quickstart.py $(BUILD)/tidy/attention/llama_attention.py \
	$(DOUBLED_HEADERS:.h=.py)
PYTHON_SOURCES = $(call named,*.py)
TYPED_PYTHON = $(filter-out tests/%,$(PYTHON_SOURCES)) $(GENERATED_PYTHON)
PYTHON_TOOL = PYTHONPATH=$(TOOLS) python3 -m
TIDY_FLAGS = $(CPPFLAGS) $(TEST_CPPFLAGS) -isystem $(BUILD)/tidy/quickstart \
	-isystem $(BUILD)/tidy/attention -isystem $(BUILD)/tidy/renamed -std=c17

.PHONY: format lint lint-format lint-includes lint-python lint-shell lint-tidy

lint:
	@scripts/dependencies.sh install lint
	+@$(MAKE) --no-print-directory --keep-going lint-format lint-includes lint-shell \
		lint-python lint-tidy

format:
	clang-format -i $(FORMATTED)
	$(if $(PYTHON_SOURCES),$(PYTHON_TOOL) ruff format $(PYTHON_SOURCES))

lint-format:
	$(call step,LINT,clang-format)clang-format --dry-run --Werror $(FORMATTED)

lint-includes:
	$(call step,LINT,includes)scripts/check-includes.sh $(MODULES) cli

lint-shell:
	$(call step,LINT,shellcheck)shellcheck .ci/run $(call named,*.sh)

# The templates of the Python module are judged by what the examples make of them.
lint-python: $(GENERATED_PYTHON:.py=.h)
	$(call step,LINT,ruff)$(PYTHON_TOOL) ruff check --quiet $(PYTHON_SOURCES) $(GENERATED_PYTHON)
	@$(PYTHON_TOOL) ruff format --quiet --diff $(PYTHON_SOURCES) $(GENERATED_PYTHON)
	$(call step,LINT,mypy)$(PYTHON_TOOL) mypy --no-error-summary $(TYPED_PYTHON)

lint-tidy: $(C_SOURCES:%=$(BUILD)/tidy/%.ok)

# One stamp for each file that passed, so that a rerun looks only at what has changed.
$(BUILD)/tidy/%.ok: % $(wildcard .clang-tidy */.clang-tidy)
	@mkdir -p $(@D)
	$(call step,TIDY,$<)clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
	@$(CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@touch $@

# The examples include generated headers.
QUICKSTART_CALLERS = examples/quickstart/main.c tests/gpu/callers/quickstart.c \
	tests/gpu/callers/guard.c tests/gpu/callers/partition.c
$(QUICKSTART_CALLERS:%=$(BUILD)/tidy/%.ok): $(BUILD)/tidy/quickstart/quickstart.h
$(BUILD)/tidy/quickstart/quickstart.h: $(TEMPLATES) | $(BUILD)/tunectl
	@rm -rf $(@D)
	$(call step,GEN,$@)scripts/demo.sh --replay $(@D) >/dev/null
	@$(BUILD)/tunectl apply $(@D)/controls.json -o $(@D) --allow-replay --python >/dev/null

$(BUILD)/tidy/examples/attention/main.c.ok: $(BUILD)/tidy/attention/llama_attention.h
$(BUILD)/tidy/attention/llama_attention.h: $(TEMPLATES) | $(BUILD)/tunectl
	@rm -rf $(@D)
	$(call step,GEN,$@)$(BUILD)/tunectl search examples/attention/objective.yaml \
		-o $(@D)/controls.json --cache $(@D)/cache.db \
		--replay examples/attention/recording.csv >/dev/null
	@$(BUILD)/tunectl apply $(@D)/controls.json -o $(@D) --allow-replay --python >/dev/null

# Operations without a recorded example are searched on the double of a GPU.
$(DOUBLED_HEADERS): $(BUILD)/tidy/%.h: $(TEMPLATES) | $(BUILD)/tests/tunectl-double $(BUILD)/tunectl
	@rm -rf $(@D)
	$(call step,GEN,$@)$(BUILD)/tests/tunectl-double search tests/data/lint/$(*F).yaml --trials 1 \
		--no-passes -o $(@D)/controls.json --cache $(@D)/cache.db >/dev/null
	@$(BUILD)/tunectl apply $(@D)/controls.json -o $(@D) --python >/dev/null

# These programs need other compilers or a GPU. Their headers would differ from the two above only by name.
$(BUILD)/tidy/examples/cutlass/main.c.ok: $(BUILD)/tidy/renamed/cutlass_gemm.h
$(BUILD)/tidy/bench/launcher/main.c.ok: $(BUILD)/tidy/renamed/llama_linear.h
$(BUILD)/tidy/examples/tile/main.c.ok: $(BUILD)/tidy/renamed/tile_gemm.h
$(BUILD)/tidy/examples/triton/main.c.ok: $(BUILD)/tidy/renamed/triton_attention.h
$(BUILD)/tidy/tests/gpu/callers/green.c.ok: $(BUILD)/tidy/renamed/green_attention.h

define rename_header
@mkdir -p $(@D)
@sed 's/$(basename $(<F))/$(basename $(@F))/g; s/$1/\U$(basename $(@F))/g' $< >$@
endef

$(BUILD)/tidy/renamed/%_gemm.h: $(BUILD)/tidy/quickstart/quickstart.h
	$(call rename_header,QUICKSTART)

$(BUILD)/tidy/renamed/llama_linear.h: $(BUILD)/tidy/quickstart/quickstart.h
	$(call rename_header,QUICKSTART)

$(BUILD)/tidy/renamed/%_attention.h: $(BUILD)/tidy/attention/llama_attention.h
	$(call rename_header,LLAMA_ATTENTION)
