#include "controls/staleness/saved_builds.h"

#include "base/file.h"
#include "compile/job/lookups.h"

#include <string.h>

// Raised whenever build_encode changes, if the release does not.
static const char FORMAT[] = "tunectl " TUNECTL_VERSION " builds 2";

enum {
    MAX_FILE_BYTES = 1 << 30
};

// Empty unless the file is whole and of this format.
static Bytes read_content(Arena *arena, const char *path) {
    WireReader reader = {0};
    Error unreadable = {0};
    bool read =
        file_is_regular(path) && file_read(arena, path, MAX_FILE_BYTES, &reader.rest, &unreadable);
    error_clear(&unreadable);
    if (!read || strcmp(wire_get_string(&reader), FORMAT) != 0)
        return (Bytes){0};
    const char *stored = wire_get_string(&reader);
    Digest actual = digest_of(reader.rest.data, reader.rest.size);
    return strcmp(stored, actual.hex) == 0 ? reader.rest : (Bytes){0};
}

SavedBuilds *saved_builds_read(Arena *arena, const char *path) {
    SavedBuilds *saved = NEW(arena, SavedBuilds);
    *saved = (SavedBuilds){{.arena = arena}, {.arena = arena}, {.arena = arena}};
    WireReader reader = {read_content(arena, path)};
    while (reader.rest.size > 0) {
        const char *name = wire_get_string(&reader);
        Build *build = NEW(arena, Build);
        if (!build_decode(arena, &reader, build))
            break;
        map_put(&saved->earlier, name, strlen(name), build);
    }
    return saved;
}

bool saved_builds_find(SavedBuilds *saved, const char *name, const CompileJob *job, Build *build) {
    const Build *earlier = map_get(&saved->earlier, name, strlen(name));
    if (!earlier || !build_is_current(&saved->memo, job, earlier))
        return false;
    *build = *earlier;
    return true;
}

void saved_builds_add(SavedBuilds *saved, const char *name, const Build *build) {
    if (!build->lasting)
        return;
    wire_put_string(&saved->present, name);
    build_encode(&saved->present, build);
}

Bytes saved_builds_format(const SavedBuilds *saved) {
    Text file = {.arena = saved->present.arena};
    const char *content = text_string(&saved->present);
    wire_put_string(&file, FORMAT);
    wire_put_string(&file, digest_of(content, saved->present.size).hex);
    text_append(&file, content, saved->present.size);
    return (Bytes){file.data, file.size};
}
