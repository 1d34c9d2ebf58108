#include "controls/cache/cache.h"
#include "cli/frame/command.h"
#include "cli/frame/output.h"
#include "cli/frame/table.h"
#include "controls/cache/prune.h"
#include "controls/cache/revisions.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const double DEFAULT_AGE_SECONDS = 30 * 24 * 3600;

static const Option OPTIONS[] = {
    {"cache", "DB", "The cache (default: $TUNECTL_CACHE, else under the XDG cache folder)"},
    {"show", "ID", "list: print the stored controls with this id"},
    {"older-than", "AGE", "prune: remove builds and trials unused for this long (default 30d)"},
    {"all", .help = "prune: remove everything, stored controls too"},
};

static const char *count_text(Arena *arena, int64_t count, const char *noun) {
    return arena_printf(arena, "%" PRId64 " %s%s", count, noun, plural((size_t)count));
}

static const char *time_text(Arena *arena, int64_t seconds) {
    time_t time = seconds;
    struct tm utc = {0};
    gmtime_r(&time, &utc);
    return arena_printf(arena, "%04d-%02d-%02dT%02d:%02d:%02dZ", utc.tm_year + 1900, utc.tm_mon + 1,
                        utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec);
}

static void add_count(cJSON *object, const char *key, int64_t count) {
    cJSON_AddNumberToObject(object, key, (double)count);
}

static cJSON *add_row(cJSON *array) {
    cJSON *row = cJSON_CreateObject();
    cJSON_AddItemToArray(array, row);
    return row;
}

static void print_list_json(Arena *arena, const char *path, const CacheSummary *summary,
                            const CachedRevisions *revisions) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "cache", path);
    add_count(result, "bytes", summary->bytes);
    add_count(result, "builds", summary->builds);
    add_count(result, "failed_builds", summary->failed_builds);
    add_count(result, "cubins", summary->cubins);
    add_count(result, "cubin_bytes", summary->cubin_bytes);
    cJSON *kernels = cJSON_AddArrayToObject(result, "kernels");
    for (size_t i = 0; i < summary->kernels.count; i++) {
        const CachedKernel *kernel = &summary->kernels.items[i];
        cJSON *row = add_row(kernels);
        cJSON_AddStringToObject(row, "gpu", kernel->gpu);
        cJSON_AddStringToObject(row, "kernel", kernel->kernel);
        add_count(row, "shapes", kernel->shapes);
        add_count(row, "trials", kernel->trials);
        add_count(row, "failed", kernel->failed);
    }
    cJSON *controls = cJSON_AddArrayToObject(result, "controls");
    for (size_t i = 0; i < revisions->count; i++) {
        const CachedRevision *revision = &revisions->items[i];
        cJSON *row = add_row(controls);
        add_count(row, "id", revision->id);
        cJSON_AddStringToObject(row, "name", revision->name);
        add_count(row, "revision", revision->revision);
        cJSON_AddStringToObject(row, "gpu", revision->gpu);
        cJSON_AddStringToObject(row, "stored_at", time_text(arena, revision->stored_at));
        cJSON_AddStringToObject(row, "path", revision->path);
    }
    output_json(result);
}

static Table start_table(Arena *arena, const char *align, const char *const *titles) {
    Table table = {.arena = arena, .align = align};
    for (size_t i = 0; i < strlen(align); i++)
        table_add(&table, "%s", titles[i]);
    putchar('\n');
    return table;
}

static void print_kernels(Arena *arena, const CacheSummary *summary) {
    static const char *const TITLES[] = {"GPU", "kernel", "shapes", "trials", "failed"};
    Table table = start_table(arena, "llrrr", TITLES);
    for (size_t i = 0; i < summary->kernels.count; i++) {
        const CachedKernel *kernel = &summary->kernels.items[i];
        table_add(&table, "%s", kernel->gpu);
        table_add(&table, "%s", kernel->kernel);
        table_add(&table, "%" PRId64, kernel->shapes);
        table_add(&table, "%" PRId64, kernel->trials);
        table_add(&table, "%" PRId64, kernel->failed);
    }
    table_print(&table);
}

static void print_revisions(Arena *arena, const CachedRevisions *revisions) {
    static const char *const TITLES[] = {"id", "controls", "revision", "GPU", "stored", "file"};
    Table table = start_table(arena, "rlrlll", TITLES);
    for (size_t i = 0; i < revisions->count; i++) {
        const CachedRevision *revision = &revisions->items[i];
        table_add(&table, "%" PRId64, revision->id);
        table_add(&table, "%s", revision->name);
        table_add(&table, "%" PRId64, revision->revision);
        table_add(&table, "%s", revision->gpu);
        table_add(&table, "%s", time_text(arena, revision->stored_at));
        table_add(&table, "%s", revision->path);
    }
    table_print(&table);
}

static void print_list(Arena *arena, const char *path, const CacheSummary *summary,
                       const CachedRevisions *revisions) {
    printf("%s: %s\n", path, output_size(arena, summary->bytes));
    printf("%s (%" PRId64 " failed), %s (%s)\n", count_text(arena, summary->builds, "build"),
           summary->failed_builds, count_text(arena, summary->cubins, "cubin"),
           output_size(arena, summary->cubin_bytes));
    if (summary->kernels.count > 0)
        print_kernels(arena, summary);
    if (revisions->count > 0)
        print_revisions(arena, revisions);
}

// In the actions, `cache` is NULL if there is none at `path`.
static bool show(Arena *arena, const Args *args, const char *path, Cache *cache, Error *error) {
    int64_t id = 0;
    const char *text = NULL;
    if (!args_integer(args, "show", 1, INT64_MAX, &id, error))
        return false;
    if (!cache)
        return FAIL(error, STATUS_BAD_INPUT, "%s: there is no cache yet", path);
    if (!cache_revision_text(cache, arena, id, &text, error))
        return false;
    fputs(text, stdout);
    return true;
}

static bool list(Arena *arena, const Args *args, const char *path, Cache *cache, Error *error) {
    if (args_given(args, "older-than") || args_given(args, "all"))
        return FAIL(error, STATUS_BAD_INPUT, "--older-than and --all belong to 'cache prune'");
    if (args_given(args, "show"))
        return show(arena, args, path, cache, error);
    CacheSummary summary = {0};
    CachedRevisions revisions = {0};
    if (cache && (!cache_summarize(cache, arena, &summary, error) ||
                  !cache_revisions(cache, arena, &revisions, error)))
        return false;
    if (args->json)
        print_list_json(arena, path, &summary, &revisions);
    else if (cache)
        print_list(arena, path, &summary, &revisions);
    else
        printf("%s: there is no cache yet\n", path);
    return true;
}

static void print_pruned_json(const char *path, const Pruned *pruned) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "cache", path);
    add_count(result, "removed_builds", pruned->builds);
    add_count(result, "removed_trials", pruned->trials);
    add_count(result, "removed_controls", pruned->revisions);
    add_count(result, "bytes_before", pruned->bytes_before);
    add_count(result, "bytes", pruned->bytes_after);
    output_json(result);
}

static bool prune(Arena *arena, const Args *args, const char *path, Cache *cache, Error *error) {
    bool all = args_given(args, "all");
    if (args_given(args, "show"))
        return FAIL(error, STATUS_BAD_INPUT, "--show belongs to 'cache list'");
    if (all && args_given(args, "older-than"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--all ignores age; give it or --older-than, not both");
    double age = DEFAULT_AGE_SECONDS;
    if (!args_duration(args, "older-than", &age, error))
        return false;
    // Elsewhere a bare number is seconds, but here someone may well mean days.
    const char *typed = args_string(args, "older-than");
    if (typed && strchr("0123456789.", typed[strlen(typed) - 1]))
        return FAIL(error, STATUS_BAD_INPUT, "--older-than needs a unit, as in %sd or %sh", typed,
                    typed);
    Pruned pruned = {0};
    if (cache && !cache_prune(cache, age, all, &pruned, error))
        return false;
    if (args->json)
        print_pruned_json(path, &pruned);
    else if (cache)
        printf("%s: removed %s, %s and %s of controls; %s, down from %s\n", path,
               count_text(arena, pruned.builds, "build"), count_text(arena, pruned.trials, "trial"),
               count_text(arena, pruned.revisions, "revision"),
               output_size(arena, pruned.bytes_after), output_size(arena, pruned.bytes_before));
    else
        printf("%s: there is no cache yet\n", path);
    return true;
}

static bool run(Arena *arena, const Args *args, Error *error) {
    static const char *const ACTIONS[] = {"list", "prune"};
    const char *action = args->operands.items[0];
    bool listing = strcmp(action, "list") == 0;
    if (!listing && strcmp(action, "prune") != 0)
        return FAIL(error, STATUS_BAD_INPUT, "unknown action '%s'; %s", action,
                    text_suggest(arena, action, ACTIONS, COUNT_OF(ACTIONS)));
    const char *path = NULL;
    Cache *cache = NULL;
    if (!cache_locate(arena, args_string(args, "cache"), &path, error) ||
        !cache_open_existing(path, &cache, error))
        return false;
    bool ok = (listing ? list : prune)(arena, args, path, cache, error);
    cache_close(cache);
    return ok;
}

const Command CACHE_COMMAND = {
    .name = "cache",
    .summary = "List or prune the cache of builds, trials and controls",
    .operands = "list|prune",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl cache prune --older-than 14d",
    .run = run,
};
