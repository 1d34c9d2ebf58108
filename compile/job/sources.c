#include "compile/job/sources.h"

#include "base/embedded.h"
#include "base/file.h"
#include "compile/job/include_path.h"
#include "compile/toolchain/recorded.h"

#include <string.h>

enum {
    MAX_SOURCE_BYTES = 64 << 20
};

static bool in_toolkit(const char *path) {
    return include_name(TOOLKIT_MARK, path) != NULL;
}

static bool is_embedded(const CompileJob *job, const char *path) {
    return job->embedded && path[0] != '/' && !in_toolkit(path);
}

static const EmbeddedFile *find_embedded(Arena *arena, const CompileJob *job, const char *path) {
    return embedded_find(path_normalize(arena, path_join(arena, job->folder, path)));
}

const char *source_location(Arena *arena, const CompileJob *job, const char *path) {
    if (in_toolkit(path))
        return include_unmark(arena, path);
    return is_embedded(job, path) ? NULL : path_join(arena, job->folder, path);
}

bool source_read(Arena *arena, const CompileJob *job, const char *path, Bytes *content,
                 Error *error) {
    const char *location = source_location(arena, job, path);
    if (location)
        return file_read(arena, location, MAX_SOURCE_BYTES, content, error);
    const EmbeddedFile *file = is_embedded(job, path) ? find_embedded(arena, job, path) : NULL;
    if (!file)
        return FAIL(error, STATUS_BAD_INPUT, "%s: there is no such file", path);
    *content = file->content;
    return true;
}

// A digest covers a file's text, and also the files that the compiler looked for in vain, on the
// way to this one or on its behalf: the result depends on those too. lookups.c covers more of them,
// but released controls and caches hold these digests, so they stay as they are.
typedef struct {
    Arena *arena;
    const CompileJob *job;
    Strings folders;
    Hasher *hasher;
    bool trusting; // takes what __has_include asks for to be in any include folder that is absent
} Probe;

static bool folder_is_absent(Arena *arena, const CompileJob *job, const char *folder) {
    return !job->embedded && !in_toolkit(folder) &&
           !file_exists(path_join(arena, job->folder, folder));
}

static void hash_if_present(const Probe *probe, const char *folder, const char *name) {
    const char *path = path_join(probe->arena, folder, name);
    const char *location = source_location(probe->arena, probe->job, path);
    bool present = is_embedded(probe->job, path)
                       ? find_embedded(probe->arena, probe->job, path) != NULL
                       : location && file_exists(location);
    if (present)
        hash_string(probe->hasher, path);
}

// Files of the same name, earlier on the include path.
static void hash_rivals(const Probe *probe, const char *path) {
    for (size_t i = 1; i < probe->folders.count; i++) {
        const char *name = include_name(probe->folders.items[i], path);
        for (size_t j = 0; name && j < i; j++)
            hash_if_present(probe, probe->folders.items[j], name);
    }
}

// The name in "..." or <...> that comes next; NULL if something else does.
static const char *header_name(Arena *arena, const char *text) {
    text += strspn(text, " \t(");
    if (*text != '"' && *text != '<')
        return NULL;
    size_t length = strcspn(text + 1, "\">\n");
    return length > 0 ? arena_copy(arena, text + 1, length) : NULL;
}

static bool follows_hash_sign(const char *text, const char *at) {
    while (at > text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at > text && at[-1] == '#';
}

// A header's own folder comes first for what it includes, and __has_include reads no file at all.
static void hash_lookups(const Probe *probe, const char *path, const char *text) {
    const char *own = path_folder(probe->arena, path);
    for (const char *at = strstr(text, "include"); at; at = strstr(at + 1, "include")) {
        bool asks = at - text >= 6 && strncmp(at - 6, "__has_", 6) == 0;
        const char *name = header_name(probe->arena, at + strlen("include"));
        if (!name || !(asks || follows_hash_sign(text, at)))
            continue;
        if (strcmp(own, probe->folders.items[0]) != 0)
            hash_if_present(probe, own, name);
        for (size_t i = 0; asks && i < probe->folders.count; i++) {
            const char *folder = probe->folders.items[i];
            if (probe->trusting && folder_is_absent(probe->arena, probe->job, folder))
                hash_string(probe->hasher, path_join(probe->arena, folder, name));
            else
                hash_if_present(probe, folder, name);
        }
    }
}

static Digest compute_digest(Arena *arena, const CompileJob *job, const char *path, bool trusting) {
    Bytes content;
    Error error = {0};
    if (!source_read(arena, job, path, &content, &error)) {
        error_clear(&error);
        return (Digest){0};
    }
    Probe probe = {arena, job, include_path(arena, job), hash_begin(), trusting};
    hash_bytes(probe.hasher, content.data, content.size);
    hash_rivals(&probe, path);
    if (!in_toolkit(path))
        hash_lookups(&probe, path, content.data);
    return hash_end(probe.hasher);
}

Digest source_digest(Map *memo, const CompileJob *job, const char *path) {
    Arena scratch = {0};
    Text key = {.arena = &scratch};
    wire_put_integer(&key, job->embedded);
    wire_put_string(&key, job->folder);
    wire_put_string(&key, job->source);
    for (size_t i = 0; i < job->includes.count; i++)
        wire_put_string(&key, job->includes.items[i]);
    wire_put_string(&key, path);
    Digest *digest = map_get(memo, key.data, key.size);
    if (!digest) {
        digest = NEW(memo->arena, Digest);
        *digest = compute_digest(&scratch, job, path, false);
        map_put(memo, key.data, key.size, digest);
    }
    arena_free(&scratch);
    return *digest;
}

// A machine that compiles nothing has no need of the toolkit's headers, nor of a library's.
static bool is_dispensable(const CompileJob *job, const char *path) {
    Arena scratch = {0};
    bool dispensable = in_toolkit(path);
    for (size_t i = 0; !job->embedded && !dispensable && i < job->includes.count; i++) {
        const char *folder = job->includes.items[i];
        dispensable = include_name(folder, path) && folder_is_absent(&scratch, job, folder);
    }
    arena_free(&scratch);
    return dispensable;
}

bool source_changed(Map *memo, const CompileJob *job, const SourceFile *file) {
    if (recorded_in_use() && is_dispensable(job, file->path))
        return false;
    Digest now = source_digest(memo, job, file->path);
    if (recorded_in_use() && !digest_equal(&now, &file->digest)) {
        // The file may have asked for a library that has stayed behind.
        Arena scratch = {0};
        now = compute_digest(&scratch, job, file->path, true);
        arena_free(&scratch);
    }
    return !digest_equal(&now, &file->digest);
}

const SourceFile *sources_changed(Map *memo, const CompileJob *job, const SourceFiles *files) {
    for (size_t i = 0; i < files->count; i++) {
        if (source_changed(memo, job, &files->items[i]))
            return &files->items[i];
    }
    return NULL;
}
