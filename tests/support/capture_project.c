#include "tests/support/capture_project.h"

#include "base/file.h"
#include "compile/job/translation.h"
#include "compile/toolchain/catalog.h"
#include "objectives/capture_file.h"
#include "tests/support/compiling.h"
#include "tests/support/support.h"

#include <string.h>

enum {
    COUNT = 1001, // of elements, so that no buffer ends on a whole word
    STRIDE = 3
};

// The parts of one kernel's JSON.
typedef struct {
    const char *name;
    const char *parameters;
    const char *scalars;
    const char *buffers;
    const char *arguments; // less the way, if it has ways
    int ways;
} Launch;

static const char *store(const char *folder, const char *suffix, const void *data, size_t size) {
    bool is_ptx = strcmp(suffix, "ptx") == 0;
    Digest found = is_ptx ? capture_ptx_digest((Bytes){data, size}) : digest_of(data, size);
    const char *digest = arena_strdup(ARENA, found.hex);
    const char *path = arena_printf(ARENA, "traffic/%s/%s.%s", folder, digest, suffix);
    assert_ok(file_write(path, (Bytes){data, size}, ERROR));
    return digest;
}

static const char *buffer(const char *type, const void *data, size_t size) {
    return arena_printf(ARENA, "{\"digest\": \"%s\", \"bytes\": %zu, \"type\": \"%s\"}",
                        store("buffers", "bin", data, size), size, type);
}

static float *floats(size_t count) {
    float *values = NEW_ARRAY(ARENA, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(i * 37 % 101) / 16 - 3.01F;
    return values;
}

static int bits_of(float value) {
    int bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#define POINTER "{\"kind\": \"pointer\"}"
#define I32 "{\"kind\": \"scalar\", \"type\": \"i32\"}"
#define F32 "{\"kind\": \"scalar\", \"type\": \"f32\"}"
#define AT(buffer, offset) "{\"buffer\": " #buffer ", \"offset\": " #offset "}"

static Launch gather(void) {
    const size_t size = COUNT * sizeof(float);
    float *x = floats((size_t)STRIDE * COUNT);
    float y[COUNT];
    int index[COUNT];
    int next[COUNT];
    for (int i = 0; i < COUNT; i++) {
        index[i] = i * 7 % COUNT;
        y[i] = 2 * x[(size_t)index[i] * STRIDE];
        next[i] = index[i] + 1;
    }
    const char *scalars = arena_printf(ARENA, "%d, %d, %d", COUNT, STRIDE, bits_of(2));
    return (Launch){
        "gather",
        POINTER ", " POINTER ", " POINTER ", " POINTER ", " I32 ", " I32 ", " F32 ", " I32,
        arena_printf(ARENA, "%s, 0", scalars),
        arena_printf(ARENA, "%s, %s, %s, %s", buffer("f32", x, STRIDE * size),
                     buffer("i32", index, size), buffer("f32", y, size), buffer("i32", next, size)),
        arena_printf(ARENA, AT(0, 0) ", " AT(1, 0) ", " AT(2, 0) ", " AT(3, 0) ", %s", scalars),
        WAY_COUNT};
}

static Launch tally(size_t count) {
    int calls = 0;
    return (Launch){"tally", POINTER ", " POINTER ", " POINTER ", " I32, "900",
                    arena_printf(ARENA, "%s, %s",
                                 buffer("f32", floats(count), count * sizeof(float)),
                                 buffer("i32", &calls, sizeof calls)),
                    AT(0, 4) ", " AT(0, 4000) ", " AT(1, 0) ", 900"};
}

static Launch jitter(int count, float spread) {
    const char *scalars = arena_printf(ARENA, "%d, %d", count, bits_of(spread));
    const char *values = buffer("f32", floats(COUNT), COUNT * sizeof(float));
    return (Launch){"jitter", POINTER ", " POINTER ", " I32 ", " F32, scalars,
                    arena_printf(ARENA, "%s, %s", values, values),
                    arena_printf(ARENA, AT(0, 0) ", " AT(1, 0) ", %s", scalars)};
}

static Launch chase(void) {
    const uint64_t address = 1 << 10;
    return (Launch){"chase", POINTER ", " I32, "1", buffer("i64", &address, sizeof address),
                    AT(0, 0) ", 1"};
}

static Launch launch_named(const char *name) {
    if (strcmp(name, "gather") == 0)
        return gather();
    if (strcmp(name, "tally") == 0 || strcmp(name, "bulky") == 0)
        return tally(strcmp(name, "bulky") == 0 ? 4 << 20 : 2000);
    if (strcmp(name, "chase") == 0)
        return chase();
    return jitter(strcmp(name, "idle") == 0 ? 0 : COUNT, strcmp(name, "chaos") == 0 ? 0.9F : 1e-3F);
}

static const char *write_ptx(const char *arch, const char *entry) {
    CompileJob job = job_in(source_path("tests/gpu"), entry);
    job.source = "captured.cu";
    job.arch = arch;
    Translation translation;
    assert_true(translation_unpack(ARENA, good_build_of(job).translation, &translation));
    // Each kernel has PTX of its own.
    const char *ptx = arena_printf(ARENA, "%s// %s\n", translation.ptx, entry);
    return store("ptx", "ptx", ptx, strlen(ptx));
}

static void put_kernel(Text *json, const char *arch, const char *ptxas, const char *name) {
    Launch launch = launch_named(name);
    const char *ptx = write_ptx(arch, launch.name);
    Text configs = {.arena = ARENA};
    Text launches = {.arena = ARENA};
    for (int way = 0; way == 0 || way < launch.ways; way++) {
        text_separate(&configs, ",\n");
        text_printf(
            &configs,
            "{\"ptx\": \"%s\", \"settings\": {\"WAY\": %d, \"num_warps\": 2}, \"declared\": "
            "true, \"threads\": 64, \"shared\": 0, \"cluster\": 1, \"parameters\": [%s]}",
            ptx, way, launch.parameters);
        text_separate(&launches, ",\n");
        text_printf(&launches, "{\"config\": %d, \"grid\": [4, 1, 1], \"arguments\": [%s%s]}", way,
                    launch.arguments, launch.ways ? arena_printf(ARENA, ", %d", way) : "");
    }
    text_printf(
        json,
        "{\"name\": \"%s\", \"function\": \"model.%s\", \"origin\": \"jit\", \"arch\": "
        "\"%s\", \"ptxas\": \"%s\",\n\"configs\": [%s],\n\"shapes\": [{\"grid\": [4, 1, 1], "
        "\"scalars\": [%s], \"count\": 10, \"time_ns\": 5000,\n\"snapshot\": {\"buffers\": "
        "[%s],\n\"launches\": [%s]}}]}",
        launch.name, launch.name, arch, ptxas, configs.data, launch.scalars, launch.buffers,
        launches.data);
}

void capture_project_write(const char *arch, const char *kernels, const char *keys) {
    Compiler ptxas;
    if (!catalog_find(TOOL_PTXAS, NULL, &ptxas, ERROR))
        skip();
    Text json = {.arena = ARENA};
    text_printf(&json, "{\"format\": 1, \"kernels\": [\n");
    for (char *rest = arena_strdup(ARENA, kernels); rest;) {
        put_kernel(&json, arch, ptxas.version, strsep(&rest, " "));
        text_printf(&json, rest ? ",\n" : "]}\n");
    }
    write_text(CAPTURED_LAUNCHES, json.data);
    write_text(CAPTURED_OBJECTIVE,
               arena_printf(ARENA, "name: traffic\nop: capture\nlaunches: capture.json\n%s", keys));
}
