// Request traces in CSV, as Azure and BurstGPT publish them. Columns are found by name, so those
// that later releases add do not matter.
#include "base/formats/csv.h"
#include "objectives/import/date_time.h"
#include "objectives/import/requests.h"

#include <string.h>

enum {
    TIMESTAMP,
    PROMPT,
    OUTPUT,
    COLUMN_COUNT,
};

// The file is parsed in parts of about this size.
enum {
    PART_BYTES = STREAM_PIECE
};

typedef struct {
    const char *columns[COLUMN_COUNT];
    bool in_seconds;   // rather than as a date and a time
    bool has_failures; // requests that were never served, which have no output
} Format;

static const Format AZURE = {{"TIMESTAMP", "ContextTokens", "GeneratedTokens"}};
static const Format BURSTGPT = {
    {"Timestamp", "Request tokens", "Response tokens"}, .in_seconds = true, .has_failures = true};

typedef struct {
    const Format *format;
    ImportContext *context;
    Batcher *batcher;
    int columns[COLUMN_COUNT];
    DecimalMark mark; // of the seconds
} Reader;

static bool find_columns(Reader *reader, const CsvTable *table) {
    reader->context->line = table->header.line;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const char *name = reader->format->columns[i];
        reader->columns[i] = csv_column(table, name);
        if (reader->columns[i] < 0)
            return IMPORTER_FAIL(reader->context, "the column %s is missing", name);
    }
    if (reader->format->in_seconds)
        reader->mark = csv_decimal_mark(table, (size_t)reader->columns[TIMESTAMP]);
    return true;
}

static bool read_arrival(const Reader *reader, const char *cell, double *seconds) {
    const ImportContext *context = reader->context;
    const char *name = reader->format->columns[TIMESTAMP];
    if (reader->format->in_seconds)
        return number_real_marked(cell, reader->mark, seconds, context->error) ||
               IMPORTER_FAIL(context, "%s: %s; give seconds", name, context->error->message);
    return date_time_parse(cell, seconds) ||
           IMPORTER_FAIL(context,
                         "%s: expected a time such as 2024-05-31 18:15:46.68, with the year "
                         "first, not '%.60s'",
                         name, cell);
}

static bool add_rows(const Reader *reader, const CsvTable *table) {
    ImportContext *context = reader->context;
    const char *const *names = reader->format->columns;
    const int *columns = reader->columns;
    for (size_t i = 0; i < table->rows.count; i++) {
        const char **cells = table->rows.items[i].cells;
        context->line = table->rows.items[i].line;
        TracedRequest request = {0};
        if (!read_arrival(reader, cells[columns[TIMESTAMP]], &request.arrival) ||
            !requests_parse_tokens(context, names[PROMPT], cells[columns[PROMPT]],
                                   &request.prompt) ||
            !requests_parse_tokens(context, names[OUTPUT], cells[columns[OUTPUT]], &request.output))
            return false;
        if (reader->format->has_failures && request.output == 0)
            importer_pass_over(context, 1, "a response without tokens marks a failure");
        else if (!requests_add(context, reader->batcher, request))
            return false;
    }
    return true;
}

// Whole lines; none at the end of the file. A part goes on for a while to close a quoted cell.
static bool read_part(Stream *stream, Text *part, Error *error) {
    part->size = 0;
    bool in_quotes = false;
    while (part->size < (in_quotes ? 2 * PART_BYTES : PART_BYTES)) {
        char *line = NULL;
        if (!stream_line(stream, &line, error))
            return false;
        if (!line)
            break;
        for (const char *quote = strchr(line, '"'); quote; quote = strchr(quote + 1, '"'))
            in_quotes = !in_quotes;
        text_append(part, line, strlen(line));
        if (stream_line_ended(stream))
            text_append(part, "\n", 1);
    }
    return true;
}

static bool read_requests(const Format *format, Arena *scratch, Stream *stream,
                          ImportContext *context) {
    Error *error = context->error;
    Reader reader = {format, context, batcher_start(scratch, &context->traffic)};
    Text part = {.arena = scratch};
    CsvTable table;
    bool ok = read_part(stream, &part, error) &&
              csv_parse(scratch, context->file->path, (Bytes){part.data, part.size},
                        format->columns, COLUMN_COUNT, &table, error) &&
              find_columns(&reader, &table) && add_rows(&reader, &table);
    while (ok && part.size > 0) {
        Arena rows = {0};
        int line = stream_line_number(stream) + 1;
        ok = read_part(stream, &part, error) &&
             csv_parse_more(&rows, (Bytes){part.data, part.size}, line, &table, error) &&
             add_rows(&reader, &table);
        arena_free(&rows);
    }
    if (!ok)
        return false;
    const char *doubt = csv_doubt(scratch, &table);
    if (doubt)
        importer_note(context, 0, "%s", doubt);
    requests_finish(context, reader.batcher);
    return true;
}

static bool has_lengths(const Format *format, const char *head) {
    return csv_has_header(head, &format->columns[PROMPT], COLUMN_COUNT - PROMPT);
}

static bool is_azure(const char *head) {
    return has_lengths(&AZURE, head);
}

static bool read_azure(Arena *scratch, Stream *stream, ImportContext *context) {
    return read_requests(&AZURE, scratch, stream, context);
}

const Importer AZURE_IMPORTER = {
    .format = "Azure request trace",
    .sign = "columns TIMESTAMP, ContextTokens and GeneratedTokens",
    .content = HOLDS_REQUESTS,
    .recognises = is_azure,
    .read = read_azure,
};

static bool is_burstgpt(const char *head) {
    return has_lengths(&BURSTGPT, head);
}

static bool read_burstgpt(Arena *scratch, Stream *stream, ImportContext *context) {
    return read_requests(&BURSTGPT, scratch, stream, context);
}

const Importer BURSTGPT_IMPORTER = {
    .format = "BurstGPT request trace",
    .sign = "columns Timestamp, Request tokens and Response tokens",
    .content = HOLDS_REQUESTS,
    .recognises = is_burstgpt,
    .read = read_burstgpt,
};
