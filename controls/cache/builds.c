#include "controls/cache/builds.h"

#include "base/formats/json.h"
#include "base/packing.h"
#include "compile/job/lookups.h"
#include "compile/job/translation.h"
#include "controls/cache/database.h"

#include <string.h>

// Stands among the sources, for their lookups_digest.
static const char LOOKUPS[] = "<lookups>";

static const char *format_sources(Arena *arena, const Build *build) {
    JsonWriter writer = {.text.arena = arena};
    json_begin_object(&writer, NULL, JSON_LINE);
    for (size_t i = 0; i < build->sources.count; i++)
        json_put_string(&writer, build->sources.items[i].path, build->sources.items[i].digest.hex);
    if (build->lookups.hex[0] != '\0')
        json_put_string(&writer, LOOKUPS, build->lookups.hex);
    json_end_object(&writer);
    return text_string(&writer.text);
}

static void read_source(JsonReader *reader, const cJSON *item, Build *build) {
    SourceFile file = {arena_strdup(reader->arena, item->string ? item->string : "")};
    if (*json_string(reader, item, NULL) != '\0') // a missing file has no digest
        file.digest = json_digest(reader, item, NULL);
    if (strcmp(file.path, LOOKUPS) == 0)
        build->lookups = file.digest;
    else
        PUSH(reader->arena, &build->sources, file);
}

static const char *format_entries(Arena *arena, const Build *build) {
    JsonWriter writer = {.text.arena = arena};
    json_begin_array(&writer, NULL, JSON_LINE);
    for (size_t i = 0; i < build->entries.count; i++) {
        const BuiltEntry *entry = &build->entries.items[i];
        json_begin_object(&writer, NULL, JSON_LINE);
        json_put_string(&writer, "symbol", entry->symbol);
        json_begin_array(&writer, "parameters", JSON_LINE);
        for (size_t j = 0; j < entry->parameters.count; j++)
            json_put_integer(&writer, NULL, (int64_t)entry->parameters.items[j]);
        json_end_array(&writer);
        json_put_integer(&writer, "static_shared", entry->static_shared);
        json_put_integer(&writer, "max_threads", entry->max_threads);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    return text_string(&writer.text);
}

static void read_entry(JsonReader *reader, const cJSON *item, Build *build) {
    BuiltEntry entry = {.symbol = json_string(reader, item, "symbol")};
    entry.static_shared = json_integer(reader, item, "static_shared", 0);
    entry.max_threads = json_integer(reader, item, "max_threads", 0);
    const cJSON *sizes = json_array(reader, item, "parameters");
    const cJSON *size = NULL;
    cJSON_ArrayForEach (size, sizes)
        PUSH(reader->arena, &entry.parameters, (size_t)json_integer(reader, size, NULL, 0));
    PUSH(reader->arena, &build->entries, entry);
}

static const char *format_notes(Arena *arena, const Build *build) {
    JsonWriter writer = {.text.arena = arena};
    json_begin_array(&writer, NULL, JSON_LINE);
    for (size_t i = 0; i < build->notes.count; i++)
        json_put_string(&writer, NULL, build->notes.items[i]);
    json_end_array(&writer);
    return text_string(&writer.text);
}

static void read_note(JsonReader *reader, const cJSON *item, Build *build) {
    PUSH(reader->arena, &build->notes, json_string(reader, item, NULL));
}

typedef void ReadItem(JsonReader *reader, const cJSON *item, Build *build);

// Reads the next column, which holds a JSON array or object.
static bool get_items(Query *query, Arena *arena, ReadItem *read_item, Build *build) {
    JsonReader reader;
    Error ignored = {0};
    if (json_open(&reader, arena, "cache", query_get_bytes(query, arena), &ignored)) {
        const cJSON *item = NULL;
        cJSON_ArrayForEach (item, reader.root)
            read_item(&reader, item, build);
    }
    error_clear(&ignored);
    return json_close(&reader);
}

static const char FIND[] =
    "SELECT id, used_at, sources, outcome, summary, log, entries, notes, registers, spill_bytes,"
    " code, cubin, (SELECT data FROM cubins WHERE digest = cubin)"
    " FROM builds WHERE job = ? ORDER BY id DESC";

// Reads FIND's columns from `sources` on. False if the build is out of date or damaged.
static bool get_build(Query *query, Arena *arena, const CompileJob *job, Map *memo, Build *build) {
    *build = (Build){.lasting = true};
    if (!get_items(query, arena, read_source, build) || !build_is_current(memo, job, build) ||
        !outcome_parse(query_get_text(query, arena), &build->outcome))
        return false;
    build->summary = query_get_text(query, arena);
    build->log = query_get_text(query, arena);
    if (!get_items(query, arena, read_entry, build) || !get_items(query, arena, read_note, build))
        return false;
    build->registers = query_get_integer(query);
    build->spill_bytes = query_get_integer(query);
    if (build->outcome != OUTCOME_OK)
        return !build_blames_machine(build);
    Digest stored = {0};
    if (!digest_parse(query_get_text(query, arena), &build->code) ||
        !digest_parse(query_get_text(query, arena), &stored))
        return false;
    build->cubin = query_get_bytes(query, arena);
    if (strcmp(build->summary, TRANSLATION_SUMMARY) != 0) // that stays packed until it is used
        build->cubin = packing_unpack(arena, build->cubin);
    Digest actual = digest_of(build->cubin.data, build->cubin.size);
    return digest_equal(&stored, &actual) && build->entries.count == job->entries.count;
}

bool cache_find_build(Cache *cache, Arena *arena, const Digest *key, const CompileJob *job,
                      Map *memo, Build *build, bool *found, Error *error) {
    Query query = query_start(cache, FIND);
    query_put_text(&query, key->hex);
    int64_t id = 0;
    int64_t used_at = 0;
    Build row = {0};
    *found = false;
    while (!*found && query_next(&query)) {
        id = query_get_integer(&query);
        used_at = query_get_integer(&query);
        *found = get_build(&query, arena, job, memo, &row);
    }
    if (!query_finish(&query, error))
        return false;
    if (*found)
        *build = row;
    if (!*found || !database_use_is_old(used_at))
        return true;
    query = query_start(cache, "UPDATE builds SET used_at = ? WHERE id = ?");
    query_put_integer(&query, database_now());
    query_put_integer(&query, id);
    return query_run(&query, error);
}

// Also mends a damaged copy.
static bool put_cubin(Cache *cache, const Digest *digest, Bytes cubin, Error *error) {
    Query query = query_start(cache, "INSERT INTO cubins VALUES (?1, ?2) ON CONFLICT (digest)"
                                     " DO UPDATE SET data = ?2 WHERE data != ?2");
    query_put_text(&query, digest->hex);
    query_put_bytes(&query, cubin);
    return query_run(&query, error);
}

static bool put_row(Cache *cache, Arena *arena, const Digest *key, const Build *build,
                    const Digest *cubin, Error *error) {
    Query query = query_start(
        cache, "INSERT OR REPLACE INTO builds (id, job, sources, outcome, summary, log, cubin,"
               " code, entries, registers, spill_bytes, notes, used_at)"
               " VALUES ((SELECT id FROM builds WHERE job = ?1 AND sources = ?2),"
               " ?1, ?2, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    query_put_text(&query, key->hex);
    query_put_text(&query, format_sources(arena, build));
    query_put_text(&query, outcome_name(build->outcome));
    query_put_text(&query, build->summary);
    query_put_text(&query, build->log);
    query_put_text(&query, cubin ? cubin->hex : NULL);
    query_put_text(&query, build->code.hex);
    query_put_text(&query, format_entries(arena, build));
    query_put_integer(&query, build->registers);
    query_put_integer(&query, build->spill_bytes);
    query_put_text(&query, format_notes(arena, build));
    query_put_integer(&query, database_now());
    return query_run(&query, error);
}

static bool put_build(Cache *cache, const Digest *key, const Build *build, bool packed,
                      Error *error) {
    if (!build->lasting)
        return true;
    Arena arena = {0};
    bool has_cubin = build->outcome == OUTCOME_OK;
    Digest cubin = has_cubin ? digest_of(build->cubin.data, build->cubin.size) : (Digest){0};
    Bytes stored =
        has_cubin && packed ? packing_pack(&arena, build->cubin, PACK_TIGHTLY) : build->cubin;
    bool ok = database_begin(cache, error) &&
              (!has_cubin || put_cubin(cache, &cubin, stored, error)) &&
              put_row(cache, &arena, key, build, has_cubin ? &cubin : NULL, error);
    arena_free(&arena);
    return database_end(cache, ok, error);
}

bool cache_put_build(Cache *cache, const Digest *key, const Build *build, Error *error) {
    return put_build(cache, key, build, false, error);
}

bool cache_put_packed_build(Cache *cache, const Digest *key, const Build *build, Error *error) {
    return put_build(cache, key, build, true, error);
}

bool cache_forget_builds(Cache *cache, const SourceFile *source, Error *error) {
    Query query = query_start(cache, "DELETE FROM builds WHERE instr(sources, ?) > 0");
    query_put_text(&query, source->digest.hex);
    return query_run(&query, error);
}
