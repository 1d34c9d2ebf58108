#include "objectives/capturing/seen.h"

#include "base/file.h"
#include "base/sort.h"
#include "objectives/capturing/part.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void add_once(Arena *arena, Strings *strings, const char *text) {
    if (!strings_have(strings, text))
        PUSH(arena, strings, text);
}

static void add_all_once(Arena *arena, Strings *strings, const cJSON *list) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list)
        add_once(arena, strings, item->valuestring);
}

static const char *buffer_path(const Seen *seen, const cJSON *buffer) {
    return arena_printf(seen->arena, "%s/buffers/%s.bin", seen->folder,
                        part_string(buffer, "digest"));
}

static void use_file(Seen *seen, const char *path) {
    map_put(&seen->files, path, strlen(path), seen);
}

bool seen_uses(const Seen *seen, const char *path) {
    return map_get(&seen->files, path, strlen(path)) != NULL;
}

static bool is_intact(const Seen *seen, const cJSON *snapshot) {
    const cJSON *buffer = NULL;
    cJSON_ArrayForEach (buffer, part_member(snapshot, "buffers")) {
        struct stat info;
        if (stat(buffer_path(seen, buffer), &info) != 0 ||
            info.st_size != part_count(buffer, "bytes"))
            return false;
    }
    return true;
}

// The first stands for the program's own launch of whichever shape, so no other is merged with it.
static size_t config_index(Seen *seen, SeenKernel *kernel, const cJSON *config) {
    for (size_t i = 1; i < kernel->configs.count; i++) {
        if (cJSON_Compare(kernel->configs.items[i], config, true))
            return i;
    }
    PUSH(seen->arena, &kernel->configs, config);
    use_file(seen,
             arena_printf(seen->arena, "%s/ptx/%s.ptx", seen->folder, part_string(config, "ptx")));
    return kernel->configs.count - 1;
}

// `configs` are those of the snapshot's own part. Its launches get the merged kernel's numbers.
static void adopt_snapshot(Seen *seen, SeenKernel *kernel, const cJSON *configs, cJSON *snapshot) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, part_member(snapshot, "buffers"))
        use_file(seen, buffer_path(seen, item));
    cJSON_ArrayForEach (item, part_member(snapshot, "launches")) {
        int own = (int)part_count(item, "config");
        size_t merged = own ? config_index(seen, kernel, cJSON_GetArrayItem(configs, own)) : 0;
        cJSON_SetNumberHelper(part_member(item, "config"), (double)merged);
    }
}

static void append_numbers(Text *key, const cJSON *list) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        if (cJSON_IsString(item))
            text_printf(key, "%s ", item->valuestring);
        else
            text_printf(key, "%.0f ", item->valuedouble);
    }
}

static SeenShape *find_shape(Seen *seen, SeenKernel *kernel, const cJSON *json) {
    Text key = {.arena = seen->arena};
    append_numbers(&key, part_member(json, "grid"));
    append_numbers(&key, part_member(json, "scalars"));
    SeenShape *shape = map_get(&kernel->shapes_by_key, text_string(&key), key.size);
    if (shape)
        return shape;
    shape = NEW(seen->arena, SeenShape);
    *shape = (SeenShape){json, .order = kernel->shapes.count};
    PUSH(seen->arena, &kernel->shapes, shape);
    map_put(&kernel->shapes_by_key, text_string(&key), key.size, shape);
    return shape;
}

static void add_shape(Seen *seen, SeenKernel *kernel, const cJSON *configs, const cJSON *json) {
    SeenShape *shape = find_shape(seen, kernel, json);
    int64_t count = part_count(json, "count");
    int64_t time_ns = part_count(json, "time_ns");
    add_all_once(seen->arena, &shape->keys, part_member(json, "keys"));
    if (!shape->settings)
        shape->settings = part_member(json, "settings");
    shape->count += count;
    shape->timed += time_ns > 0 ? count : 0;
    shape->timed_ns += (double)count * (double)time_ns;
    cJSON *snapshot = part_member(json, "snapshot");
    if (shape->snapshot)
        return;
    if (snapshot && is_intact(seen, snapshot)) {
        adopt_snapshot(seen, kernel, configs, snapshot);
        shape->snapshot = snapshot;
        shape->left_out = NULL;
    } else if (!shape->left_out) {
        shape->left_out = snapshot ? "a file of its snapshot is missing or truncated"
                                   : part_string(json, "left_out");
    }
}

static void add_kernel(Seen *seen, const cJSON *json) {
    const cJSON *configs = part_member(json, "configs");
    const char *ptx = part_string(configs->child, "ptx");
    SeenKernel *kernel = map_get(&seen->kernels_by_ptx, ptx, strlen(ptx));
    if (!kernel) {
        kernel = NEW(seen->arena, SeenKernel);
        *kernel = (SeenKernel){json, part_string(json, "name"), .shapes_by_key.arena = seen->arena,
                               .order = seen->kernels.count};
        config_index(seen, kernel, configs->child);
        PUSH(seen->arena, &seen->kernels, kernel);
        map_put(&seen->kernels_by_ptx, ptx, strlen(ptx), kernel);
    }
    kernel->other_launches += part_count(json, "other_launches");
    const cJSON *shape = NULL;
    cJSON_ArrayForEach (shape, part_member(json, "shapes"))
        add_shape(seen, kernel, configs, shape);
}

static void agree(Seen *seen, const char **known, const char *found, const char *what) {
    if (!*known)
        *known = found;
    if (found && strcmp(*known, found) != 0)
        add_once(seen->arena, &seen->notes,
                 arena_printf(seen->arena, "The processes had different %s: %s and %s.", what,
                              *known, found));
}

static void add_part(Seen *seen, const cJSON *part) {
    agree(seen, &seen->gpu, part_string(part, "gpu"), "GPUs");
    agree(seen, &seen->triton, part_string(part, "triton"), "releases of Triton");
    add_all_once(seen->arena, &seen->notes, part_member(part, "notes"));
    add_all_once(seen->arena, &seen->unselected, part_member(part, "unselected"));
    if (!cJSON_IsTrue(part_member(part, "finished")))
        add_once(seen->arena, &seen->notes,
                 "A process was killed, is still running or could not write, so its last launches "
                 "are not counted.");
    const cJSON *kernel = NULL;
    cJSON_ArrayForEach (kernel, part_member(part, "kernels"))
        add_kernel(seen, kernel);
}

static int by_time(double a_ns, size_t a_order, double b_ns, size_t b_order) {
    if (a_ns != b_ns)
        return a_ns > b_ns ? -1 : 1;
    return (a_order > b_order) - (a_order < b_order);
}

static int compare_shapes(const void *left, const void *right) {
    const SeenShape *a = *(SeenShape *const *)left;
    const SeenShape *b = *(SeenShape *const *)right;
    return by_time(a->total_ns, a->order, b->total_ns, b->order);
}

static int compare_kernels(const void *left, const void *right) {
    const SeenKernel *a = *(SeenKernel *const *)left;
    const SeenKernel *b = *(SeenKernel *const *)right;
    return by_time(a->total_ns, a->order, b->total_ns, b->order);
}

static void rank(Seen *seen) {
    for (size_t i = 0; i < seen->kernels.count; i++) {
        SeenKernel *kernel = seen->kernels.items[i];
        for (size_t j = 0; j < kernel->shapes.count; j++) {
            SeenShape *shape = kernel->shapes.items[j];
            if (shape->timed > 0)
                shape->total_ns = shape->timed_ns / (double)shape->timed * (double)shape->count;
            kernel->total_ns += shape->total_ns;
        }
        if (kernel->shapes.count > 0)
            qsort((void *)kernel->shapes.items, kernel->shapes.count, sizeof(SeenShape *),
                  compare_shapes);
    }
    if (seen->kernels.count > 0)
        qsort((void *)seen->kernels.items, seen->kernels.count, sizeof(SeenKernel *),
              compare_kernels);
}

void seen_merge(Seen *seen, Arena *arena, const char *folder, const Strings *parts) {
    *seen = (Seen){arena, folder, .kernels_by_ptx.arena = arena, .files.arena = arena};
    for (size_t i = 0; i < parts->count; i++) {
        cJSON *part = NULL;
        Error error = {0};
        if (part_read(arena, parts->items[i], &part, &error)) {
            PUSH(arena, &seen->parts, part);
            add_part(seen, part);
        } else {
            PUSH(arena, &seen->notes,
                 arena_printf(arena, "The launches of one process are left out: %s.",
                              error.message));
        }
        error_clear(&error);
    }
    sort_strings(&seen->unselected);
    rank(seen);
}

void seen_close(Seen *seen) {
    for (size_t i = 0; i < seen->parts.count; i++)
        cJSON_Delete(seen->parts.items[i]);
    *seen = (Seen){0};
}
