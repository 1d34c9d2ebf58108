#include "objectives/capture_file.h"

#include "base/file.h"
#include "base/formats/json.h"
#include "base/map.h"
#include "kernels/device.h"
#include "objectives/capture_arguments.h"
#include "objectives/capture_origin.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    CAPTURE_FORMAT = 1,
    MOST_FILE_BYTES = 256 << 20,
    MOST_PTX_BYTES = 32 << 20
};

typedef struct {
    JsonReader *json;
    const char *folder;
    Map checked; // the PTX files that hold what their names say
    Capture *capture;
} Reader;

static void read_grid(JsonReader *json, const cJSON *at, int64_t grid[3]) {
    capture_read_integers(json, at, "grid", 3, 1, grid);
}

// Other code under that name would be tuned, and then shipped in place of the program's.
Digest capture_ptx_digest(Bytes ptx) {
    const char *text = ptx.data;
    const char *line_end = text_starts_with(text, ".version ") ? strchr(text, '\n') : NULL;
    size_t skipped = line_end ? (size_t)(line_end + 1 - text) : 0;
    return digest_of(text + skipped, ptx.size - skipped);
}

static const char *read_ptx(Reader *reader, const cJSON *config, Digest *code) {
    JsonReader *json = reader->json;
    *code = json_digest(json, config, "ptx");
    const char *name = arena_printf(json->arena, "ptx/%s.ptx", code->hex);
    if (json->failed || map_get(&reader->checked, code, sizeof *code))
        return name;
    map_put(&reader->checked, code, sizeof *code, reader);
    Arena scratch = {0};
    Error cause = {0};
    Bytes text = {0};
    const char *path = path_join(&scratch, reader->folder, name);
    if (file_read(&scratch, path, MOST_PTX_BYTES, &text, &cause)) {
        Digest found = capture_ptx_digest(text);
        if (!digest_equal(&found, code))
            error_set(&cause, STATUS_BAD_INPUT, "%s is not the PTX that was captured", path);
    }
    if (cause.message)
        json_fail(json, json_member(json, config, "ptx"),
                  "%s; copy the capture's folder again, or capture again", cause.message);
    error_clear(&cause);
    arena_free(&scratch);
    return name;
}

static void read_settings(JsonReader *json, const cJSON *owner, CapturedConfiguration *read) {
    static const double LARGEST = 0x1p53;
    const cJSON *settings = json_object(json, owner, "settings");
    read->settings_json = json_text(json->arena, settings);
    const cJSON *setting = NULL;
    cJSON_ArrayForEach (setting, settings) {
        double number = cJSON_IsBool(setting) ? cJSON_IsTrue(setting) : setting->valuedouble;
        if ((cJSON_IsBool(setting) || cJSON_IsNumber(setting)) && number > -LARGEST &&
            number < LARGEST && number == (double)(int64_t)number)
            PUSH(json->arena, &read->settings,
                 (CapturedSetting){arena_strdup(json->arena, setting->string), (int64_t)number});
    }
}

static CapturedConfiguration read_configuration(Reader *reader, const cJSON *configs,
                                                const cJSON *shape, const cJSON *launch,
                                                const Snapshot *snapshot) {
    JsonReader *json = reader->json;
    CapturedConfiguration read = {(size_t)json_integer(json, launch, "config", 0)};
    if (read.index >= (size_t)cJSON_GetArraySize(configs)) {
        json_fail(json, launch, "the kernel has no config %zu", read.index);
        return read;
    }
    const cJSON *config = cJSON_GetArrayItem(configs, (int)read.index);
    read.ptx = read_ptx(reader, config, &read.code);
    read_settings(json, read.index == 0 && json_optional(shape, "settings") ? shape : config,
                  &read);
    read.declared = json_optional(config, "declared") && json_bool(json, config, "declared");
    read_grid(json, launch, read.grid);
    read.cluster = json_integer(json, config, "cluster", 1);
    read.threads = json_integer(json, config, "threads", 1);
    read.shared = json_integer(json, config, "shared", 0);
    capture_read_arguments(json, config, launch, snapshot, &read);
    return read;
}

static const Snapshot *read_buffers(Reader *reader, const cJSON *list) {
    JsonReader *json = reader->json;
    Snapshot *snapshot = NEW(json->arena, Snapshot);
    if (cJSON_GetArraySize(list) > MAX_SNAPSHOT_BUFFERS)
        json_fail(json, list, "a snapshot may have %d buffers at most", MAX_SNAPSHOT_BUFFERS);
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        SnapshotBuffer buffer = {.digest = json_digest(json, item, "digest"),
                                 .bytes = json_integer(json, item, "bytes", 0),
                                 .element = element_named(json_string(json, item, "type"))};
        buffer.path = path_join(json->arena, reader->folder,
                                arena_printf(json->arena, "buffers/%s.bin", buffer.digest.hex));
        if (buffer.bytes > MOST_BUFFER_BYTES)
            json_fail(json, item, "a buffer may have 2^40 bytes at most");
        if (!json->failed)
            PUSH(json->arena, &snapshot->buffers, buffer);
    }
    snapshot_lay_out(snapshot);
    return snapshot;
}

static void read_snapshot(Reader *reader, const cJSON *configs, const cJSON *shape,
                          CapturedLaunch *launch) {
    JsonReader *json = reader->json;
    const cJSON *object = json_object(json, shape, "snapshot");
    launch->snapshot = read_buffers(reader, json_array(json, object, "buffers"));
    const cJSON *list = json_array(json, object, "launches");
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        CapturedConfiguration read =
            read_configuration(reader, configs, shape, item, launch->snapshot);
        PUSH(json->arena, &launch->configurations, read);
    }
    if (launch->configurations.count == 0 || launch->configurations.items[0].index != 0)
        json_fail(json, list, "must begin with the program's own launch, whose config is 0");
}

static CapturedLaunch read_launch(Reader *reader, const CapturedCode *code, const cJSON *configs,
                                  const cJSON *shape) {
    JsonReader *json = reader->json;
    CapturedLaunch launch = {.code = code, .count = json_integer(json, shape, "count", 1)};
    read_grid(json, shape, launch.grid);
    if (json_optional(shape, "time_ns"))
        launch.ns = json_integer(json, shape, "time_ns", 0);
    const cJSON *scalars = json_array(json, shape, "scalars");
    const cJSON *scalar = NULL;
    cJSON_ArrayForEach (scalar, scalars)
        PUSH(json->arena, &launch.scalars, json_integer(json, scalar, NULL, INT64_MIN));
    launch.number = captured_launch_number(&launch);
    capture_read_call(json, shape, &launch);
    if (json_optional(shape, "snapshot"))
        read_snapshot(reader, configs, shape, &launch);
    return launch;
}

// Some text that has only letters, digits and `others`.
static const char *read_word(JsonReader *json, const cJSON *at, const char *key,
                             const char *others) {
    const char *text = json_string(json, at, key);
    const char *end = text;
    while (*end != '\0' && (isalnum((unsigned char)*end) || strchr(others, *end)))
        end++;
    if (end == text || *end != '\0')
        json_fail(json, json_member(json, at, key), "may have only letters, digits and '%s'",
                  others);
    return text;
}

static CapturedCode read_code(JsonReader *json, const cJSON *kernel, const cJSON *configs) {
    CapturedCode code = {.name = read_word(json, kernel, "name", "_$"),
                         .arch = json_string(json, kernel, "arch"),
                         .ptxas = read_word(json, kernel, "ptxas", ".")};
    if (arch_number(code.arch) == 0)
        json_fail(json, json_member(json, kernel, "arch"), "must be like sm_80 or sm_90a");
    if (configs && !configs->child)
        json_fail(json, configs, "must not be empty");
    code.code = json_digest(json, configs ? configs->child : NULL, "ptx");
    if (json_optional(kernel, "ptxas_path"))
        code.ptxas_path = json_string(json, kernel, "ptxas_path");
    const cJSON *options =
        json_optional(kernel, "ptxas_options") ? json_array(json, kernel, "ptxas_options") : NULL;
    const cJSON *option = NULL;
    cJSON_ArrayForEach (option, options)
        PUSH(json->arena, &code.options, json_string(json, option, NULL));
    return code;
}

static void read_kernel(Reader *reader, const cJSON *kernel, size_t index) {
    JsonReader *json = reader->json;
    const cJSON *configs = json_array(json, kernel, "configs");
    CapturedCode *code = NEW(json->arena, CapturedCode);
    *code = read_code(json, kernel, configs);
    code->index = index;
    capture_read_origin(json, kernel, code);
    const cJSON *shapes = json_array(json, kernel, "shapes");
    const cJSON *shape = shapes ? shapes->child : NULL;
    for (size_t i = 0; shape && !json->failed; i++, shape = shape->next) {
        CapturedLaunch launch = read_launch(reader, code, configs, shape);
        launch.index = i;
        PUSH(json->arena, &reader->capture->launches, launch);
    }
}

static void read_capture(Reader *reader) {
    JsonReader *json = reader->json;
    int64_t format = json_integer(json, json->root, "format", 1);
    if (format > CAPTURE_FORMAT)
        json_fail(json, json_member(json, json->root, "format"),
                  "format %" PRId64 " is newer than format %d, which tunectl %s reads; upgrade "
                  "tunectl",
                  format, CAPTURE_FORMAT, TUNECTL_VERSION);
    const cJSON *kernels = json_array(json, json->root, "kernels");
    const cJSON *kernel = kernels ? kernels->child : NULL;
    for (size_t i = 0; kernel && !json->failed; i++, kernel = kernel->next)
        read_kernel(reader, kernel, i);
    if (json_optional(json->root, "gpu"))
        reader->capture->gpu = json_string(json, json->root, "gpu");
    const cJSON *unselected = json_optional(json->root, "unselected");
    const cJSON *name = NULL;
    cJSON_ArrayForEach (name, unselected)
        PUSH(json->arena, &reader->capture->unselected, json_string(json, name, NULL));
    const CapturedLaunch *twice = capture_sort(reader->capture);
    if (twice)
        json_fail(json, kernels, "%s has one code, grid and set of scalars twice",
                  twice->code->name);
}

bool capture_file_read(Arena *arena, const char *path, Capture *capture, Error *error) {
    *capture = (Capture){arena_strdup(arena, path)};
    Arena scratch = {0};
    Bytes text = {0};
    bool ok = file_read(&scratch, path, MOST_FILE_BYTES, &text, error);
    if (ok) {
        JsonReader json;
        Reader reader = {&json, path_folder(&scratch, path), {.arena = &scratch}, capture};
        if (json_open(&json, arena, capture->path, text, error))
            read_capture(&reader);
        ok = json_close(&json);
    }
    arena_free(&scratch);
    return ok;
}
