#include "gpu/device/harness.h"

#include <assert.h>
#include <math.h>

enum {
    FILL,
    POISON_ROWS,
    COMPARE,
    CHECK_GUARDS,
    CHECKSUM,
    EVICT,
    GATE,
    DISTURB,
    REPLICATE,
    PERTURB,
    CONTRAST,
    SURVEY,
    KERNEL_COUNT
};
static const char *const NAMES[KERNEL_COUNT] = {
    "fill", "poison_rows", "compare",   "check_guards", "checksum", "evict",
    "gate", "disturb",     "replicate", "perturb",      "contrast", "survey"};

// Memory that both the host and the GPU can reach.
typedef struct {
    Findings findings;
    volatile uint64_t opened;
} Pinned;

static CUfunction kernels[KERNEL_COUNT];
static Buffer tally; // a Findings
static Pinned *pinned;
static uint64_t ticket;

bool harness_open(Bytes cubin, Error *error) {
    Arena scratch = {0};
    CUmodule module = NULL;
    bool ok = DRIVER(cuModuleLoadData, &module, arena_copy(&scratch, cubin.data, cubin.size));
    arena_free(&scratch);
    for (size_t i = 0; ok && i < KERNEL_COUNT; i++)
        ok = DRIVER(cuModuleGetFunction, &kernels[i], module, NAMES[i]);
    if (!ok || !buffer_reserve(&tally, sizeof(Findings), error) ||
        !DRIVER(cuMemHostAlloc, (void **)&pinned, sizeof *pinned, CU_MEMHOSTALLOC_DEVICEMAP))
        return false;
    pinned->opened = 0;
    return true;
}

// Launches enough threads for `work` items, or enough to fill the GPU.
static bool launch(size_t kernel, int64_t work, void **args, Error *error) {
    enum {
        THREADS = 256
    };
    int64_t blocks = work / THREADS + 1;
    int64_t most = gpu.info.device.sms * 8;
    return DRIVER(cuLaunchKernel, kernels[kernel], (unsigned)(blocks < most ? blocks : most), 1, 1,
                  kernel == GATE ? 1 : THREADS, 1, 1, 0, gpu.stream, args, NULL);
}

bool harness_fill(CUdeviceptr data, Extent extent, Filling filling, uint64_t seed, Error *error) {
    int dtype = extent.dtype;
    int kind = filling.fixed ? 2 : filling.ternary; // as in harness.cu
    float scale = (float)filling.scale;
    float spread = (float)filling.spread;
    void *args[] = {&data, &extent.elements, &dtype, &kind, &scale, &spread, &seed};
    return launch(FILL, extent.elements, args, error);
}

static bool poison_rows(CUdeviceptr data, Extent extent, const Arrangement *arrangement,
                        Error *error) {
    int64_t rows = extent.elements / arrangement->row_elements;
    int64_t row_bytes = arrangement->row_elements * (int64_t)dtype_size(extent.dtype);
    Buffer unused = {0};
    void *args[] = {&data, &unused.address, &rows, &row_bytes};
    bool ok =
        buffer_reserve(&unused, (size_t)rows, error) &&
        DRIVER(cuMemcpyHtoDAsync, unused.address, arrangement->unused, (size_t)rows, gpu.stream) &&
        launch(POISON_ROWS, rows * 32, args, error) && driver_finish(error);
    buffer_free(&unused);
    return ok;
}

bool harness_arrange(CUdeviceptr data, Extent extent, const Arrangement *arrangement,
                     Error *error) {
    if (arrangement->indices)
        return DRIVER(cuMemcpyHtoDAsync, data, arrangement->indices,
                      (size_t)extent.elements * sizeof(int32_t), gpu.stream) &&
               driver_finish(error);
    return !arrangement->unused || poison_rows(data, extent, arrangement, error);
}

bool harness_begin(Error *error) {
    return DRIVER(cuMemsetD8Async, tally.address, 0, tally.size, gpu.stream);
}

bool harness_compare(CUdeviceptr result, CUdeviceptr reference, Extent extent, Tolerance tolerance,
                     Error *error) {
    int dtype = extent.dtype;
    float relative = (float)tolerance.relative;
    float absolute = (float)tolerance.absolute;
    void *args[] = {&result,   &reference, &extent.elements, &dtype,
                    &relative, &absolute,  &tally.address};
    return launch(COMPARE, extent.elements, args, error);
}

bool harness_check_guards(CUdeviceptr data, size_t size, Error *error) {
    CUdeviceptr before = data - GUARD_BYTES;
    CUdeviceptr after = data + size;
    int64_t bytes = GUARD_BYTES;
    void *args[] = {&before, &after, &bytes, &tally.address};
    return launch(CHECK_GUARDS, 2 * bytes / 16, args, error);
}

bool harness_checksum(CUdeviceptr data, size_t size, Error *error) {
    int64_t words = (int64_t)(size / 16);
    void *args[] = {&data, &words, &tally.address};
    return launch(CHECKSUM, words, args, error);
}

bool harness_end(Findings *findings, Error *error) {
    if (!DRIVER(cuMemcpyDtoHAsync, &pinned->findings, tally.address, tally.size, gpu.stream) ||
        !driver_finish(error))
        return false;
    *findings = pinned->findings;
    return true;
}

bool harness_evict(CUdeviceptr poison, size_t size, Error *error) {
    int64_t words = (int64_t)(size / 16);
    void *args[] = {&poison, &words, &tally.address};
    return launch(EVICT, words, args, error);
}

bool harness_separate(Error *error) {
    return harness_evict(0, 0, error);
}

bool harness_close_gate(Error *error) {
    // The limit ends the wait if queueing itself blocks, as when a library loads a kernel.
    uint64_t limit_ns = 20000000;
    volatile uint64_t *opened = &pinned->opened;
    ticket++;
    void *args[] = {(void *)&opened, &ticket, &limit_ns};
    return launch(GATE, 1, args, error);
}

void harness_open_gate(void) {
    pinned->opened = ticket;
}

// As in harness.cu.
typedef struct {
    CUdeviceptr words;
    int64_t count, stride;
} Sample;

typedef struct {
    Sample inputs[MAX_OPERANDS], results[2];
} Samples;

static_assert(MAX_OPERANDS == 16, "harness.cu has as many samples");

// An odd stride spreads the words over all columns of the usual widths.
static Sample sample_of(Buffer buffer) {
    enum {
        MOST_WORDS = 1 << 18
    };
    int64_t words = ((int64_t)buffer.size + 15) / 16;
    int64_t stride = (words + MOST_WORDS - 1) / MOST_WORDS | 1;
    return (Sample){buffer.address, (words + stride - 1) / stride, stride};
}

static bool disturb(Samples *samples, int64_t blocks, uint64_t delay_ns, Error *error) {
    enum {
        THREADS = 1024
    };
    void *args[] = {samples, &delay_ns};
    return DRIVER(cuLaunchKernel, kernels[DISTURB], (unsigned)blocks, 1, 1, THREADS, 1, 1, 0,
                  gpu.stream, args, NULL);
}

bool harness_write_late(const CallMemory *memory, Error *error) {
    enum {
        DELAY_NS = 50000,
        SMS_PER_BLOCK = 16 // the others stay empty, since the call may need all of an SM
    };
    Samples samples = {.results = {sample_of(memory->output), sample_of(memory->workspace)}};
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        samples.inputs[i] = sample_of(memory->inputs[i]);
    int64_t sms = gpu.info.device.sms;
    return disturb(&samples, sms, 0, error) &&
           disturb(&samples, sms / SMS_PER_BLOCK + 1, DELAY_NS, error);
}

bool harness_replicate(WindowRing ring, size_t first, size_t copies, Buffer source, Error *error) {
    int64_t words = (int64_t)(source.size / 16);
    int64_t window_words = (int64_t)(ring.window / 16);
    int places[] = {(int)ring.count, (int)first, (int)copies};
    void *args[] = {&ring.address, &source.address, &words,    &window_words,
                    &places[0],    &places[1],      &places[2]};
    return launch(REPLICATE, words, args, error);
}

// As in floats.cuh.
typedef struct {
    int bytes;
    int fraction_bits;
    uint64_t not_finite;
} FloatFormat;

static FloatFormat format_of(Element element) {
    const ElementFormat *format = &ELEMENT_FORMATS[element];
    return (FloatFormat){format->bytes, format->fraction_bits, format->not_finite};
}

bool harness_perturb(Buffer data, Element element, uint64_t seed, Error *error) {
    int64_t words = (int64_t)(data.size / 16);
    FloatFormat format = format_of(element);
    void *args[] = {&data.address, &words, &format, &seed};
    return element == ELEMENT_EXACT || launch(PERTURB, words, args, error);
}

bool harness_contrast(Buffer result, CUdeviceptr expected, Element element, double typical,
                      Error *error) {
    int64_t words = (int64_t)(result.size / 8);
    FloatFormat format = format_of(element);
    void *args[] = {&result.address, &expected, &words, &format, &typical, &tally.address};
    return launch(CONTRAST, words, args, error);
}

bool harness_survey(Buffer after, CUdeviceptr before, Element element, double *typical,
                    Error *error) {
    enum {
        BINADES = 256, // as in floats.cuh
        BINADE_OF_ONE = 128
    };
    static Buffer histogram;
    uint64_t counts[BINADES] = {0};
    int64_t words = (int64_t)(after.size / 8);
    FloatFormat format = format_of(element);
    void *args[] = {&after.address, &before, &words, &format, &histogram.address};
    if (element != ELEMENT_EXACT &&
        (!buffer_reserve(&histogram, sizeof counts, error) ||
         !DRIVER(cuMemsetD8Async, histogram.address, 0, sizeof counts, gpu.stream) ||
         !launch(SURVEY, words, args, error) ||
         !DRIVER(cuMemcpyDtoHAsync, counts, histogram.address, sizeof counts, gpu.stream) ||
         !driver_finish(error)))
        return false;
    uint64_t total = 0;
    for (size_t i = 0; i < BINADES; i++)
        total += counts[i];
    int binades = 0;
    for (uint64_t below = 0; 10 * below < 9 * total; binades++)
        below += counts[binades];
    *typical = total > 0 ? ldexp(1, binades - BINADE_OF_ONE) : 0;
    return true;
}

size_t guarded_size(size_t size) {
    return GUARD_BYTES + (size + 1023) / 1024 * 1024 + GUARD_BYTES;
}
