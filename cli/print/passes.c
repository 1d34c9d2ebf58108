#include "cli/print/passes.h"

#include "cli/frame/output.h"
#include "cli/print/resources.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LABEL_WIDTH = 16,
    LINE_WIDTH = 100
};

static const char *const GUARD_KINDS[] = {
    [GUARD_EQUALS] = "equals", [GUARD_MULTIPLE] = "multiple", [GUARD_UNWRITTEN] = "unwritten"};

// The entry's accesses to global memory through one argument.
typedef struct {
    PtxPlace place;
    size_t reads, writes;
} Tally;

typedef LIST(Tally) Tallies;

// In the order of the arguments, with the unknown last.
static Tallies count_accesses(Arena *arena, const PtxOrigins *origins) {
    Tallies operands = {0};
    for (size_t i = 0; i < origins->accesses.count; i++) {
        const PtxOperandAccess *use = &origins->accesses.items[i];
        if (use->access.reads || use->access.writes)
            PUSH(arena, &operands, (Tally){use->place, use->access.reads, use->access.writes});
    }
    if (operands.count == 0)
        return operands;
    qsort(operands.items, operands.count, sizeof *operands.items, argument_compare);
    Tally *last = operands.items;
    for (const Tally *next = last + 1; next < operands.items + operands.count; next++) {
        if (!ptx_same_place(next->place, last->place)) {
            *++last = *next;
            continue;
        }
        last->reads += next->reads;
        last->writes += next->writes;
    }
    operands.count = (size_t)(last + 1 - operands.items);
    return operands;
}

static cJSON *heading_json(const PassHeading *heading) {
    cJSON *json = cJSON_CreateObject();
    if (heading->variant >= 0)
        cJSON_AddNumberToObject(json, "variant", (double)heading->variant);
    cJSON_AddNumberToObject(json, "entry", (double)heading->entry);
    cJSON_AddStringToObject(json, "ptxas", heading->ptxas.version);
    return json;
}

static void print_heading(const PassHeading *heading, const char *symbol) {
    printf("%s, entry %zu (%s), with ptxas %s\n", heading->name, heading->entry, symbol,
           heading->ptxas.version);
}

static cJSON *add_item(cJSON *array) {
    cJSON *item = cJSON_CreateObject();
    cJSON_AddItemToArray(array, item);
    return item;
}

static cJSON *add_pass(cJSON *array, const Pass *pass) {
    cJSON *item = add_item(array);
    cJSON_AddStringToObject(item, "name", pass->name);
    cJSON_AddNumberToObject(item, "version", pass->version);
    cJSON_AddStringToObject(item, "condition", pass->condition);
    return item;
}

cJSON *passes_add_choice(cJSON *array, const PassChoice *choice) {
    cJSON *item = add_pass(array, choice->pass);
    cJSON_AddStringToObject(item, "setting", strchr(choice->text, '=') + 1);
    return item;
}

static cJSON *listing_json(Arena *arena, const PassListing *listing) {
    cJSON *json = heading_json(&listing->heading);
    cJSON_AddStringToObject(json, "symbol", listing->kernel.entry->name);
    cJSON *array = cJSON_AddArrayToObject(json, "operands");
    Tallies operands = count_accesses(arena, &listing->kernel.origins);
    for (size_t i = 0; i < operands.count; i++) {
        const Tally *operand = &operands.items[i];
        bool known = operand->place.parameter != PTX_NOWHERE;
        cJSON *item = add_item(array);
        output_add_optional(item, "argument", known ? argument_name(arena, operand->place) : NULL);
        cJSON_AddNumberToObject(item, "reads", (double)operand->reads);
        cJSON_AddNumberToObject(item, "writes", (double)operand->writes);
    }
    array = cJSON_AddArrayToObject(json, "passes");
    for (size_t i = 0; i < PASS_COUNT; i++) {
        const PassSpace *space = &listing->spaces[i];
        cJSON *item = add_pass(array, PASSES[i]);
        output_add_strings(item, "settings", &space->settings);
        cJSON *refusals = cJSON_AddArrayToObject(item, "refusals");
        for (size_t j = 0; j < space->refusals.count; j++) {
            cJSON *refusal = add_item(refusals);
            output_add_optional(refusal, "setting", space->refusals.items[j].setting);
            cJSON_AddStringToObject(refusal, "reason", space->refusals.items[j].reason);
        }
    }
    return json;
}

// Only the first line has the label.
static void print_labelled(const char **label, const char *text) {
    printf("  %-*s%s\n", LABEL_WIDTH - 2, *label, text);
    *label = "";
}

static void print_wrapped(Arena *arena, const char **label, const Strings *words) {
    Strings lines = output_wrap(arena, words, "  ", LINE_WIDTH - LABEL_WIDTH);
    for (size_t i = 0; i < lines.count; i++)
        print_labelled(label, lines.items[i]);
}

// Neighbours with one reason share a line.
static void print_space(Arena *arena, const char *label, const PassSpace *space) {
    print_wrapped(arena, &label, &space->settings);
    Text refused = {.arena = arena};
    for (size_t i = 0; i < space->refusals.count; i++) {
        const PassRefusal *refusal = &space->refusals.items[i];
        if (refusal->setting)
            text_printf(&refused, " %s", refusal->setting);
        if (i + 1 < space->refusals.count && strcmp(refusal->reason, refusal[1].reason) == 0)
            continue;
        print_labelled(&label, arena_printf(arena, "%s%s: %s", refusal->setting ? "not" : "none",
                                            text_string(&refused), refusal->reason));
        refused = (Text){.arena = arena};
    }
}

static void print_listing(Arena *arena, const PassListing *listing) {
    print_heading(&listing->heading, listing->kernel.entry->name);
    Tallies operands = count_accesses(arena, &listing->kernel.origins);
    Strings words = {0};
    for (size_t i = 0; i < operands.count; i++) {
        const Tally *operand = &operands.items[i];
        bool known = operand->place.parameter != PTX_NOWHERE;
        Text uses = {.arena = arena};
        if (operand->reads > 0)
            text_printf(&uses, "%zu read%s", operand->reads, plural(operand->reads));
        if (operand->writes > 0)
            text_printf(&uses, "%s%zu write%s", operand->reads > 0 ? ", " : "", operand->writes,
                        plural(operand->writes));
        PUSH(arena, &words,
             arena_printf(arena, "%s (%s)",
                          known ? argument_name(arena, operand->place) : "unknown", uses.data));
    }
    const char *label = "operands";
    print_wrapped(arena, &label, &words);
    for (size_t i = 0; i < PASS_COUNT; i++)
        print_space(arena, PASSES[i]->name, &listing->spaces[i]);
}

void passes_print_listings(Arena *arena, const PassListing *listings, size_t count, bool json) {
    if (!json) {
        for (size_t i = 0; i < count; i++) {
            printf("%s", i > 0 ? "\n" : "");
            print_listing(arena, &listings[i]);
        }
        return;
    }
    cJSON *object = cJSON_CreateObject();
    cJSON *entries = cJSON_AddArrayToObject(object, "entries");
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(entries, listing_json(arena, &listings[i]));
    output_json(object);
}

static void add_side(cJSON *object, const char *key, const PassReport *report,
                     const PassSide *side) {
    cJSON *json = cJSON_AddObjectToObject(object, key);
    cJSON_AddStringToObject(json, "symbol", side->symbol);
    cJSON_AddStringToObject(json, "code_hash", side->build.code.hex);
    resources_add_json(json, &side->build, LANGUAGE_PTX);
    cJSON_AddNumberToObject(json, "static_shared_bytes",
                            (double)side->build.entries.items[report->heading.entry].static_shared);
    output_add_strings(json, "notes", &side->build.notes);
    if (report->shows_ptx)
        cJSON_AddStringToObject(json, "ptx", side->ptx);
    if (side->sass)
        cJSON_AddStringToObject(json, "sass", side->sass);
}

static cJSON *report_json(Arena *arena, const PassReport *report) {
    cJSON *json = heading_json(&report->heading);
    cJSON *array = cJSON_AddArrayToObject(json, "passes");
    for (size_t i = 0; i < report->choices.count; i++) {
        cJSON *item = passes_add_choice(array, &report->choices.items[i]);
        cJSON *changes = cJSON_AddArrayToObject(item, "changes");
        for (size_t j = 0; j < report->results[i].changes.count; j++) {
            const PtxChange *change = &report->results[i].changes.items[j];
            cJSON *row = add_item(changes);
            cJSON_AddNumberToObject(row, "line", (double)change->line);
            cJSON_AddStringToObject(row, "before", change->before);
            cJSON_AddStringToObject(row, "after", change->after);
        }
    }
    array = cJSON_AddArrayToObject(json, "guards");
    for (size_t i = 0; i < report->guards.count; i++) {
        const PassGuard *guard = &report->guards.items[i].guard;
        cJSON *item = add_item(array);
        cJSON_AddStringToObject(item, "argument", argument_name(arena, guard->place));
        cJSON_AddNumberToObject(item, "bytes", (double)guard->bytes);
        cJSON_AddStringToObject(item, "kind", GUARD_KINDS[guard->kind]);
        if (guard->kind != GUARD_UNWRITTEN) // a double would not hold all 64 bits
            cJSON_AddStringToObject(item, "value", arena_printf(arena, "%" PRId64, guard->value));
        output_add_strings(item, "broken_by", &report->guards.items[i].broken_by);
    }
    add_side(json, "before", report, &report->before);
    add_side(json, "after", report, &report->after);
    return json;
}

static void print_marked(char mark, const char *lines) {
    while (*lines != '\0') {
        int length = (int)strcspn(lines, "\n");
        printf("%c%.*s\n", mark, length, lines);
        lines += length + 1;
    }
}

static void print_side(Arena *arena, const char *label, const PassReport *report,
                       const PassSide *side) {
    const Build *build = &side->build;
    print_labelled(&label, arena_printf(arena, "%s, %" PRId64 " bytes of static shared memory",
                                        resources_describe(arena, build, LANGUAGE_PTX),
                                        build->entries.items[report->heading.entry].static_shared));
    bool same =
        side == &report->after && strcmp(build->code.hex, report->before.build.code.hex) == 0;
    print_labelled(&label, arena_printf(arena, "code hash %s%s", build->code.hex,
                                        same ? ", so the code has not changed" : ""));
    for (size_t i = 0; i < build->notes.count; i++)
        print_labelled(&label, build->notes.items[i]);
}

void passes_print_report(Arena *arena, const PassReport *report, bool json) {
    if (json) {
        output_json(report_json(arena, report));
        return;
    }
    print_heading(&report->heading, report->before.symbol);
    for (size_t i = 0; i < report->choices.count; i++) {
        const Pass *pass = report->choices.items[i].pass;
        printf("\n%s (version %d)\n", report->choices.items[i].text, pass->version);
        if (report->results[i].changes.count == 0)
            printf("It changes only the launch, so no PTX file can hold it.\n");
        for (size_t j = 0; j < report->results[i].changes.count; j++) {
            const PtxChange *change = &report->results[i].changes.items[j];
            printf("@@ line %zu\n", change->line);
            print_marked('-', change->before);
            print_marked('+', change->after);
        }
    }
    printf("\n");
    print_side(arena, "before", report, &report->before);
    print_side(arena, "after", report, &report->after);
    for (size_t i = 0; i < report->guards.count; i++) {
        const CheckedGuard *checked = &report->guards.items[i];
        const char *label = "guard";
        print_labelled(&label, guard_describe(arena, &checked->guard));
        for (size_t j = 0; j < checked->broken_by.count; j++)
            print_labelled(&label,
                           arena_printf(arena, "broken by %s", checked->broken_by.items[j]));
    }
    if (report->shows_ptx)
        printf("\n// The PTX before\n%s\n// The PTX after\n%s", report->before.ptx,
               report->after.ptx);
    if (report->after.sass)
        printf("\n// The SASS before\n%s\n// The SASS after\n%s", report->before.sass,
               report->after.sass);
}
