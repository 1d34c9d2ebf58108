#include "controls/cache/prune.h"

#include "compile/job/translation.h"
#include "controls/cache/database.h"

#include <math.h>

static const char SIZE[] = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";

// The rows that hold PTX are no builds to the user.
#define IS_CODE "summary IS NOT '" TRANSLATION_SUMMARY "'"
#define CUBINS " FROM cubins WHERE digest IN (SELECT cubin FROM builds WHERE " IS_CODE ")"

static bool get_number(Cache *cache, const char *sql, int64_t *number, Error *error) {
    Query query = query_start(cache, sql);
    *number = query_next(&query) ? query_get_integer(&query) : 0;
    return query_finish(&query, error);
}

static bool get_kernels(Cache *cache, Arena *arena, CacheSummary *summary, Error *error) {
    Query query = query_start(cache, "SELECT gpu, kernel, count(DISTINCT shape), count(*),"
                                     " sum(outcome != 'ok') FROM trials GROUP BY 1, 2"
                                     " ORDER BY 1, 2");
    while (query_next(&query)) {
        CachedKernel kernel = {.gpu = query_get_text(&query, arena)};
        kernel.kernel = query_get_text(&query, arena);
        kernel.shapes = query_get_integer(&query);
        kernel.trials = query_get_integer(&query);
        kernel.failed = query_get_integer(&query);
        PUSH(arena, &summary->kernels, kernel);
    }
    return query_finish(&query, error);
}

bool cache_summarize(Cache *cache, Arena *arena, CacheSummary *summary, Error *error) {
    *summary = (CacheSummary){0};
    return get_number(cache, SIZE, &summary->bytes, error) &&
           get_number(cache, "SELECT count(*) FROM builds WHERE " IS_CODE, &summary->builds,
                      error) &&
           get_number(cache, "SELECT count(*) FROM builds WHERE outcome != 'ok'",
                      &summary->failed_builds, error) &&
           get_number(cache, "SELECT count(*)" CUBINS, &summary->cubins, error) &&
           get_number(cache, "SELECT sum(length(data))" CUBINS, &summary->cubin_bytes, error) &&
           get_kernels(cache, arena, summary, error);
}

static bool remove_before(Cache *cache, const char *sql, int64_t time, int64_t *removed,
                          Error *error) {
    Query query = query_start(cache, sql);
    query_put_integer(&query, time);
    if (!query_run(&query, error))
        return false;
    *removed = sqlite3_changes(cache->db);
    return true;
}

static bool remove_rows(Cache *cache, int64_t time, bool all, Pruned *pruned, Error *error) {
    return remove_before(cache, "DELETE FROM builds WHERE used_at < ? AND " IS_CODE, time,
                         &pruned->builds, error) &&
           remove_before(cache, "DELETE FROM builds WHERE used_at < ?", time, &(int64_t){0},
                         error) &&
           remove_before(cache, "DELETE FROM trials WHERE used_at < ?", time, &pruned->trials,
                         error) &&
           (!all || remove_before(cache, "DELETE FROM controls WHERE stored_at < ?", time,
                                  &pruned->revisions, error)) &&
           database_execute(cache,
                            "DELETE FROM cubins WHERE digest NOT IN"
                            " (SELECT cubin FROM builds WHERE cubin IS NOT NULL)",
                            error);
}

bool cache_prune(Cache *cache, double age, bool all, Pruned *pruned, Error *error) {
    *pruned = (Pruned){0};
    int64_t time = all ? INT64_MAX : (int64_t)fmax((double)database_now() - age, 0);
    bool ok = database_begin(cache, error) &&
              get_number(cache, SIZE, &pruned->bytes_before, error) &&
              remove_rows(cache, time, all, pruned, error);
    return database_end(cache, ok, error) &&
           database_execute(cache, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)", error) &&
           get_number(cache, SIZE, &pruned->bytes_after, error);
}
