VERSION := 0.1.0
BUILD ?= build
CUDA_HOME ?= /usr/local/cuda

CFLAGS ?= -O2 -g
override CPPFLAGS += -I. -isystem $(CUDA_HOME)/include -D_GNU_SOURCE -DTUNECTL_VERSION='"$(VERSION)"'
override CFLAGS += -std=c17 -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(WERROR)
override CFLAGS += -ffunction-sections -fdata-sections
override LDFLAGS += -Wl,--gc-sections
LDLIBS := -lcjson -lsqlite3 -lyaml -lcrypto -lz -ldl -lm

MODULES := base kernels compile gpu objectives controls search
LIBRARY_SOURCES := $(sort $(shell find $(MODULES) -name '*.c'))
EMBEDDED := $(sort $(shell find kernels gpu controls -name '*.cu' -o -name '*.cuh' -o -name '*.yaml' \
	-o -name '*.in') $(wildcard kernels/runtime/*.h))
TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/test_*.c tests/gpu/test_*.c))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

.PHONY: all test clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/tunectl

$(BUILD)/tunectl: $(call objects,$(wildcard cli/*.c)) $(BUILD)/libtunectl.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/libtunectl.a: $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/obj/embedded_files.o
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/embedded_files.o: $(EMBEDDED) scripts/embed.sh base/embedded.h
	@mkdir -p $(@D)
	scripts/embed.sh $(EMBEDDED) | $(CC) $(CPPFLAGS) $(CFLAGS) -x c -c -o $@ -

$(BUILD)/obj/tests/%.o: override CPPFLAGS += -DBUILD_FOLDER='"$(BUILD)"'

$(BUILD)/libsupport.a: $(call objects,$(wildcard tests/support/*.c))
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libtunectl.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

test: all $(TESTS)
	tests/run.sh $(TESTS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
