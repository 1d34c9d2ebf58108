#include "cli/model/record.h"

#include "base/file.h"
#include "base/formats/json.h"
#include "cli/frame/output.h"

#include <string.h>

#define RECORD_NAME "model.json"
#define MADE_BY "tunectl model"

enum {
    RECORD_FORMAT = 1,
    RECORD_SIZE_LIMIT = 1 << 20
};

// Whether `outer` is `folder` itself or lies above it. A link to such a folder is neither.
static bool encloses(Arena *arena, const char *outer, const char *folder) {
    const char *real = path_absolute(arena, path_join(arena, folder, "./"));
    return text_starts_with(path_join(arena, real, ""),
                            path_join(arena, path_absolute(arena, outer), ""));
}

// A path that starts in the folder `from`, as seen from `to`. An absolute one does not move with
// the project. Its links are kept, so that `check` notices one that is repointed.
static const char *seen_from(Arena *arena, const char *from, const char *to, const char *path) {
    if (!path || path[0] == '/')
        return path;
    const char *rest = path;
    while (text_starts_with(rest, "./") || text_starts_with(rest, "../"))
        rest = strchr(rest, '/') + 1;
    // The folders that hold `to` as well are no part of the way, and may have other names in a
    // clone.
    const char *start;
    do {
        rest += strspn(rest, "/");
        rest += strcspn(rest, "/");
        start = path_join(arena, from, arena_copy(arena, path, (size_t)(rest - path)));
    } while (*rest != '\0' && encloses(arena, start, to));
    return arena_printf(arena, "%s%s", path_relative(arena, to, start), rest);
}

static void read_members(JsonReader *reader, const char *folder, Strings *words,
                         ModelRecord *record) {
    static const char *const MAKERS[] = {MADE_BY};
    Arena *arena = reader->arena;
    const cJSON *root = json_object(reader, reader->root, NULL);
    json_choice(reader, root, "made_by", MAKERS, COUNT_OF(MAKERS));
    if (json_integer(reader, root, "format", 1) > RECORD_FORMAT)
        json_fail(reader, root, "was written by a newer tunectl");
    const cJSON *options = json_array(reader, root, "options");
    const cJSON *objectives = json_array(reader, root, "objectives");
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, options) {
        PUSH(arena, words, json_string(reader, item, NULL));
    }
    cJSON_ArrayForEach (item, objectives) {
        record->has[json_choice(reader, item, NULL, PART_NAMES, PART_COUNT)] = true;
    }
    if (cJSON_GetArraySize(objectives) == 0)
        json_fail(reader, root, "lists no objectives");
    PUSH(arena, words, arena_printf(arena, "--output=%s", folder));
    PUSH(arena, words, "--");
    PUSH(arena, words, seen_from(arena, folder, ".", json_string(reader, root, "config")));
    if (json_optional(root, "trace"))
        PUSH(arena, words, seen_from(arena, folder, ".", json_string(reader, root, "trace")));
}

bool record_read(Arena *arena, const char *folder, ModelRecord *record, Error *error) {
    const char *path = path_join(arena, folder, RECORD_NAME);
    if (!file_exists(path))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: is a folder, and has no " RECORD_NAME "; name a controls file, or a "
                    "folder that `tunectl model` wrote",
                    folder);
    Bytes text;
    if (!file_read(arena, path, RECORD_SIZE_LIMIT, &text, error))
        return false;
    *record = (ModelRecord){0};
    Strings words = {0};
    JsonReader reader;
    if (json_open(&reader, arena, path, text, error))
        read_members(&reader, folder, &words, record);
    if (!json_close(&reader))
        return false;
    if (args_parse_words(arena, &MODEL_COMMAND, &words, &record->args, error))
        return true;
    error_prefix(error, "%s: options: ", path);
    return false;
}

static const char *record_text(const ModelJob *job) {
    Arena *arena = job->arena;
    JsonWriter writer = {.text.arena = arena};
    json_begin_object(&writer, NULL, JSON_BLOCK);
    json_put_string(&writer, "made_by", MADE_BY);
    json_put_integer(&writer, "format", RECORD_FORMAT);
    json_put_string(&writer, "config", seen_from(arena, ".", job->folder, job->config));
    json_put_string(&writer, "trace", seen_from(arena, ".", job->folder, job->trace));
    json_begin_array(&writer, "options", JSON_LINE);
    Strings words = model_lasting_words(arena, job->args);
    for (size_t i = 0; i < words.count; i++)
        json_put_string(&writer, NULL, words.items[i]);
    json_end_array(&writer);
    json_begin_array(&writer, "objectives", JSON_LINE);
    for (Part part = 0; part < PART_COUNT; part++) {
        if (!job->parts[part].left_out)
            json_put_string(&writer, NULL, PART_NAMES[part]);
    }
    json_end_array(&writer);
    json_end_object(&writer);
    return text_string(&writer.text);
}

// The options that choose what is tuned, as one text.
static const char *choices_of(Arena *arena, const Args *args) {
    Strings words = {0};
    args_forward(arena, args, MODEL_IMPORT_OPTIONS, &words);
    return output_words(arena, &words);
}

bool record_write(const ModelJob *job, Error *error) {
    const char *path = path_join(job->arena, job->folder, RECORD_NAME);
    ModelRecord earlier;
    bool kept = !args_given(job->args, "force") && file_has_content(path);
    if (kept && !record_read(job->arena, job->folder, &earlier, error))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s\nThat is not a record that `tunectl model` can have written. Name another "
                    "folder, or replace the file with --force.",
                    error->message);
    if (kept &&
        strcmp(choices_of(job->arena, &earlier.args), choices_of(job->arena, job->args)) != 0)
        output_warning("%s was made with other options, and gets new objectives. To go back: %s",
                       job->folder, model_command(job->arena, &earlier.args));
    const char *text = record_text(job);
    Bytes content = {text, strlen(text)};
    return file_holds(path, content) || file_write(path, content, error);
}
