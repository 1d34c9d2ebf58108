#include "search/measure/recording.h"

#include "base/file.h"
#include "base/formats/csv.h"
#include "base/formats/number.h"
#include "gpu/protocol.h"
#include "kernels/file_kind.h"
#include "kernels/shape.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    RECORDING_FORMAT = 1,
    MOST_SAMPLES = 1000
};

static const char *const STAGE_NAMES[STAGE_COUNT] = {
    [STAGE_TRIAL] = "trial",    [STAGE_HEAT] = "heat",       [STAGE_FINAL] = "final",
    [STAGE_REPORT] = "report",  [STAGE_AUDIT] = "audit",     [STAGE_RAGGED] = "ragged",
    [STAGE_PROBE] = "probe",    [STAGE_TRIGGER] = "trigger", [STAGE_PRUNE] = "prune",
    [STAGE_PRUNE_2] = "prune2", [STAGE_PRUNE_3] = "prune3",  [STAGE_WARM] = "warm",
};

enum {
    STAGE,
    SHAPE,
    KERNEL,
    PARAMS,
    FLAGS,
    CODE,
    OUTCOME,
    CHAIN,    // only if a race was timed in chains
    ENERGIES, // only if it is metered
    SAMPLES,
    DETAIL,
    COLUMN_COUNT
};
static const char *const COLUMNS[COLUMN_COUNT] = {
    "stage",   "shape", "kernel",     "params",     "flags",  "code_hash",
    "outcome", "chain", "samples_nj", "samples_ns", "detail",
};

static const char *record_key(Arena *arena, const Record *record) {
    return arena_printf(arena, "%d\n%s\n%s\n%s\n%s", record->stage, record->shape, record->kernel,
                        record->params, record->flags);
}

static Record record_for(Arena *arena, const Operation *op, Stage stage, const Shape *shape,
                         const Entrant *entrant) {
    const Candidate *candidate = entrant->candidate;
    if (!candidate)
        return (Record){stage, shape_key(arena, op, shape), RIVAL_NAMES[entrant->vendor], "", ""};
    return (Record){stage,
                    shape_key(arena, op, shape),
                    candidate->kernel->name,
                    candidate_params_text(arena, candidate),
                    candidate_flags_text(arena, candidate),
                    entrant->program.code};
}

static const char *trials_key(Arena *arena, const char *shape, const char *kernel) {
    return arena_printf(arena, "%s\n%s", shape, kernel);
}

static void list_trial(Recording *recording, Record *record) {
    const char *key = trials_key(recording->arena, record->shape, record->kernel);
    Records *trials = map_get(&recording->trials, key, strlen(key));
    if (!trials) {
        trials = NEW(recording->arena, Records);
        map_put(&recording->trials, key, strlen(key), trials);
    }
    PUSH(recording->arena, trials, record);
}

static void put(Recording *recording, const Record *record) {
    const char *key = record_key(recording->arena, record);
    Record *slot = map_get(&recording->index, key, strlen(key));
    if (slot) {
        *slot = *record;
        return;
    }
    slot = arena_copy(recording->arena, record, sizeof *record);
    map_put(&recording->index, key, strlen(key), slot);
    PUSH(recording->arena, &recording->records, slot);
    if (slot->stage == STAGE_TRIAL)
        list_trial(recording, slot);
}

Recording *recording_create(Arena *arena, const Workload *workload, const TimingSource *source,
                            const Compiler *compiler) {
    Recording *recording = NEW(arena, Recording);
    *recording = (Recording){
        .arena = arena,
        .op = workload->op,
        .device = source->device,
        .timer = source->timer,
        .conditions = workload_conditions(arena, workload),
        .compiler = compiler->version,
        .vendor = "",
        .metered = workload->minimize == METRIC_ENERGY,
        .index = {.arena = arena},
        .trials = {.arena = arena},
    };
    return recording;
}

void recording_add(Recording *recording, Stage stage, const Shape *shape, const Entrant *entrant,
                   Verdict verdict, const Samples *samples) {
    Record record = record_for(recording->arena, recording->op, stage, shape, entrant);
    record.verdict = verdict;
    if (samples)
        record.samples = *samples;
    put(recording, &record);
}

void recording_add_raced(Recording *recording, const Shape *shape, const Race *race, size_t place) {
    Record record =
        record_for(recording->arena, recording->op, race->stage, shape, &race->entrants[place]);
    record.verdict = race->verdict;
    record.samples = race->samples[place];
    record.chain = race->chain;
    if (race->energies)
        record.energies = race->energies[place];
    put(recording, &record);
}

const Record *recording_find(const Recording *recording, Stage stage, const Shape *shape,
                             const Entrant *entrant) {
    Arena scratch = {0};
    Record wanted = record_for(&scratch, recording->op, stage, shape, entrant);
    const char *key = record_key(&scratch, &wanted);
    const Record *found = map_get(&recording->index, key, strlen(key));
    arena_free(&scratch);
    return found;
}

const Record *recording_find_timed(const Recording *recording, Stage stage, const Shape *shape,
                                   const Entrant *entrant) {
    const Stage preferred[] = {stage,       STAGE_FINAL,   STAGE_REPORT,  STAGE_HEAT, STAGE_TRIGGER,
                               STAGE_PRUNE, STAGE_PRUNE_2, STAGE_PRUNE_3, STAGE_TRIAL};
    for (size_t i = 0; i < COUNT_OF(preferred); i++) {
        const Record *record = recording_find(recording, preferred[i], shape, entrant);
        if (record && record->samples.count > 0)
            return record;
    }
    return NULL;
}

Records recording_trials(const Recording *recording, const Shape *shape, const Kernel *kernel) {
    Arena scratch = {0};
    const char *key = trials_key(&scratch, shape_key(&scratch, recording->op, shape), kernel->name);
    const Records *trials = map_get(&recording->trials, key, strlen(key));
    arena_free(&scratch);
    return trials ? *trials : (Records){0};
}

static const char *samples_text(Arena *arena, const Samples *samples) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < samples->count; i++) {
        text_separate(&text, " ");
        text_printf(&text, "%" PRId64, samples->items[i]);
    }
    return text_string(&text);
}

static bool has_chains(const Recording *recording) {
    for (size_t i = 0; i < recording->records.count; i++) {
        if (recording->records.items[i]->chain > 0)
            return true;
    }
    return false;
}

static void write_row(Text *text, const bool omitted[COLUMN_COUNT],
                      const char *const cells[COLUMN_COUNT]) {
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if (omitted[i])
            continue;
        csv_append_cell(text, cells[i] ? cells[i] : "");
        text_printf(text, i + 1 < COLUMN_COUNT ? "," : "\n");
    }
}

bool recording_write(const Recording *recording, const char *path, Error *error) {
    Arena scratch = {0};
    Text text = {.arena = &scratch};
    const Device *device = &recording->device;
    text_printf(&text, "# recording: %d\n# op: %s\n# gpu: %s\n# arch: %s\n", RECORDING_FORMAT,
                recording->op->name, device->name, device->arch);
    text_printf(&text, "# sms: %" PRId64 "\n# shared_max: %" PRId64 "\n# l2_bytes: %" PRId64 "\n",
                device->sms, device->shared_max, device->l2_bytes);
    text_printf(&text, "# timer: %s\n# conditions: %s\n# compiler: %s\n# vendor: %s\n",
                recording->timer, recording->conditions, recording->compiler, recording->vendor);
    text_printf(&text, "# rows: %zu\n", recording->records.count);
    const bool omitted[COLUMN_COUNT] = {
        [CHAIN] = !has_chains(recording), [ENERGIES] = !recording->metered};
    write_row(&text, omitted, COLUMNS);
    for (size_t i = 0; i < recording->records.count; i++) {
        const Record *record = recording->records.items[i];
        const char *cells[COLUMN_COUNT] = {
            [STAGE] = STAGE_NAMES[record->stage],
            [SHAPE] = record->shape,
            [KERNEL] = record->kernel,
            [PARAMS] = record->params,
            [FLAGS] = record->flags,
            [CODE] = record->code.hex,
            [OUTCOME] = outcome_name(record->verdict.outcome),
            [CHAIN] = record->chain > 0 ? arena_printf(&scratch, "%zu", record->chain) : "",
            [ENERGIES] = samples_text(&scratch, &record->energies),
            [SAMPLES] = samples_text(&scratch, &record->samples),
            [DETAIL] = record->verdict.detail,
        };
        write_row(&text, omitted, cells);
    }
    bool ok = file_write(path, (Bytes){text.data, text.size}, error);
    arena_free(&scratch);
    return ok;
}

// The value of the "# key: value" line.
static bool fact(Arena *arena, const CsvTable *table, const char *key, const char **value,
                 Error *error) {
    for (size_t i = 0; i < table->comments.count; i++) {
        const char *line = table->comments.items[i] + strspn(table->comments.items[i], " ");
        if (strncmp(line, key, strlen(key)) != 0 || line[strlen(key)] != ':')
            continue;
        const char *start = line + strlen(key) + 1;
        start += strspn(start, " ");
        size_t length = strlen(start);
        while (length > 0 && strchr(" \t,;", start[length - 1])) // a spreadsheet adds separators
            length--;
        *value = arena_copy(arena, start, length);
        return true;
    }
    return FAIL(error, STATUS_BAD_INPUT,
                "%s:1: there is no '# %s:' line; make a recording with 'tunectl search --record'",
                table->file, key);
}

static bool count_fact(Arena *arena, const CsvTable *table, const char *key, int64_t *value,
                       Error *error) {
    const char *text = NULL;
    if (!fact(arena, table, key, &text, error))
        return false;
    return (number_integer(text, value, error) && *value > 0 && *value <= INT32_MAX) ||
           FAIL(error, STATUS_BAD_INPUT, "%s:1: %s: '%s' is not a count", table->file, key, text);
}

static bool read_facts(Arena *arena, const CsvTable *table, Recording *recording, Error *error) {
    int64_t format = 0;
    if (!count_fact(arena, table, "recording", &format, error))
        return false;
    if (format != RECORDING_FORMAT)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s:1: the recording has format %" PRId64 ", and this tunectl reads %d",
                    table->file, format, RECORDING_FORMAT);
    Device *device = &recording->device;
    const char *op = NULL;
    const char *name = NULL;
    const char *arch = NULL;
    int64_t rows = 0;
    if (!fact(arena, table, "op", &op, error) || !fact(arena, table, "gpu", &name, error) ||
        !fact(arena, table, "arch", &arch, error) ||
        !count_fact(arena, table, "sms", &device->sms, error) ||
        !count_fact(arena, table, "shared_max", &device->shared_max, error) ||
        !count_fact(arena, table, "l2_bytes", &device->l2_bytes, error) ||
        !fact(arena, table, "timer", &recording->timer, error) ||
        !fact(arena, table, "conditions", &recording->conditions, error) ||
        !fact(arena, table, "compiler", &recording->compiler, error) ||
        !fact(arena, table, "vendor", &recording->vendor, error) ||
        !count_fact(arena, table, "rows", &rows, error))
        return false;
    if (!operation_find_stored(op, &recording->op, error) || arch_number(arch) == 0 ||
        strlen(arch) >= sizeof device->arch || strlen(name) >= sizeof device->name)
        return FAIL(error, STATUS_BAD_INPUT, "%s:1: the op, gpu or arch line is not valid",
                    table->file);
    recording->metered = strstr(recording->conditions, "minimize=energy") != NULL;
    snprintf(device->name, sizeof device->name, "%s", name);
    snprintf(device->arch, sizeof device->arch, "%s", arch);
    if ((size_t)rows > table->rows.count)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s:%d: the file is cut short: it has %zu of its %" PRId64 " rows", table->file,
                    table->header.line + (int)table->rows.count, table->rows.count, rows);
    return true;
}

static bool read_samples(Arena *arena, const char *const cells[COLUMN_COUNT], size_t column,
                         Samples *samples, Error *error) {
    char *rest = arena_strdup(arena, cells[column]);
    for (char *word = strsep(&rest, " "); word; word = strsep(&rest, " ")) {
        int64_t value = 0;
        if (*word == '\0')
            continue;
        if (!number_integer(word, &value, error) || value <= 0 || value > (int64_t)1 << 50)
            return FAIL(error, STATUS_BAD_INPUT, "%s: '%s' is not %s", COLUMNS[column], word,
                        column == SAMPLES ? "a time" : "an energy");
        PUSH(arena, samples, value);
    }
    return samples->count <= MOST_SAMPLES ||
           FAIL(error, STATUS_BAD_INPUT, "%s: more than %d samples", COLUMNS[column], MOST_SAMPLES);
}

static bool read_chain(const char *cell, Record *record, Error *error) {
    int64_t calls = 0;
    if (*cell != '\0' && (!number_integer(cell, &calls, error) || calls < 1 || calls > MAX_CHAIN))
        return FAIL(error, STATUS_BAD_INPUT, "chain: '%s' is not a number of calls from 1 to %d",
                    cell, MAX_CHAIN);
    record->chain = (size_t)calls;
    return true;
}

static bool read_record(Recording *recording, const char *const cells[COLUMN_COUNT], Error *error) {
    Arena *arena = recording->arena;
    Record record = {0, NULL, cells[KERNEL], cells[PARAMS], cells[FLAGS]};
    while (record.stage < STAGE_COUNT && strcmp(cells[STAGE], STAGE_NAMES[record.stage]) != 0)
        record.stage++;
    if (record.stage == STAGE_COUNT)
        return FAIL(error, STATUS_BAD_INPUT, "stage: '%s' is unknown; %s", cells[STAGE],
                    text_suggest(arena, cells[STAGE], STAGE_NAMES, STAGE_COUNT));
    Shape shape;
    if (!shape_parse(recording->op, cells[SHAPE], &shape, error) ||
        !read_chain(cells[CHAIN], &record, error) ||
        !read_samples(arena, cells, SAMPLES, &record.samples, error) ||
        !read_samples(arena, cells, ENERGIES, &record.energies, error))
        return false;
    record.shape = shape_key(arena, recording->op, &shape);
    if (*cells[CODE] != '\0' && !digest_parse(cells[CODE], &record.code))
        return FAIL(error, STATUS_BAD_INPUT, "code_hash: '%s' is not a hash", cells[CODE]);
    if (!outcome_parse(cells[OUTCOME], &record.verdict.outcome))
        return FAIL(error, STATUS_BAD_INPUT, "outcome: '%s' is unknown", cells[OUTCOME]);
    record.verdict.detail = cells[DETAIL];
    bool timed = record.stage <= STAGE_PROBE && record.verdict.outcome == OUTCOME_OK;
    if (timed && record.samples.count == 0)
        return FAIL(error, STATUS_BAD_INPUT, "samples_ns: a row that is ok needs samples");
    bool metered = recording->metered && timed && record.stage != STAGE_TRIAL;
    if (record.energies.count != (metered ? record.samples.count : 0))
        return FAIL(error, STATUS_BAD_INPUT, "samples_nj: %s",
                    metered ? "a race needs an energy for each time"
                            : "only a race for energy has any");
    put(recording, &record);
    return true;
}

// A row goes on after its samples, so a file that ends among them has lost digits or whole times.
static bool read_table(Arena *arena, const char *path, CsvTable *table, Error *error) {
    Bytes content;
    if (!file_read(arena, path, CSV_MAX_BYTES, &content, error) ||
        !csv_parse(arena, path, content, &COLUMNS[SAMPLES], 1, table, error))
        return false;
    int samples = csv_column(table, COLUMNS[SAMPLES]);
    if (table->rows.count == 0 || samples < 0 || (size_t)samples + 1 == table->columns)
        return true;
    const CsvRow *last = &table->rows.items[table->rows.count - 1];
    char ending = ((const char *)content.data)[content.size - 1];
    bool among_samples = *last->cells[samples] != '\0' && *last->cells[samples + 1] == '\0' &&
                         (isdigit((unsigned char)ending) || ending == ' ');
    return !among_samples || FAIL(error, STATUS_BAD_INPUT,
                                  "%s:%d: the file is cut short in this row", path, last->line);
}

bool recording_read(Arena *arena, const char *path, Recording **recording, Error *error) {
    CsvTable table;
    *recording = NEW(arena, Recording);
    **recording = (Recording){arena, path, .index = {.arena = arena}, .trials = {.arena = arena}};
    if (!read_table(arena, path, &table, error) || !read_facts(arena, &table, *recording, error))
        return file_kind_explain(path, FILE_RECORDING, error);
    int columns[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        columns[i] = csv_column(&table, COLUMNS[i]);
        if (columns[i] < 0 && i != CHAIN && (i != ENERGIES || (*recording)->metered))
            return FAIL(error, STATUS_BAD_INPUT, "%s:%d: the column '%s' is missing", path,
                        table.header.line, COLUMNS[i]);
    }
    for (size_t i = 0; i < table.rows.count; i++) {
        const CsvRow *row = &table.rows.items[i];
        const char *cells[COLUMN_COUNT];
        for (size_t j = 0; j < COLUMN_COUNT; j++)
            cells[j] = columns[j] < 0 ? "" : row->cells[columns[j]];
        if (!read_record(*recording, cells, error)) {
            error_prefix(error, "%s:%d: ", path, row->line);
            return false;
        }
    }
    return true;
}

bool recording_is_one(const char *text) {
    return text_starts_with(text, "# recording: ");
}
