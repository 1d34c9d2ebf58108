#include "cli/print/label.h"

#include "kernels/candidate/settings.h"
#include "kernels/shape.h"

#include <inttypes.h>
#include <string.h>

// In characters.
enum {
    LONGEST_WHOLE_PASS = 64,
    KEPT_OF_LONG_PASS = 32 // and the rest of the term that this ends in
};

Labeller labeller_make(Arena *arena, const Workload *workload) {
    Labeller labeller = {arena, workload->op};
    for (size_t i = 0; i < workload->op->field_count && workload->shapes.count > 0; i++) {
        const Field *field = &workload->op->fields[i];
        int64_t first = workload->shapes.items[0].shape.field[i];
        labeller.omitted[i] = field->choices || (!field->required && first == field->fallback);
        for (size_t j = 1; j < workload->shapes.count; j++)
            labeller.omitted[i] &= workload->shapes.items[j].shape.field[i] == first;
    }
    return labeller;
}

const char *label_box(const Labeller *labeller, const Box *box) {
    if (labeller->op->capture)
        return shape_describe(labeller->arena, labeller->op, &box->to);
    Text label = {.arena = labeller->arena};
    for (size_t i = 0; i < labeller->op->field_count; i++) {
        const Field *field = &labeller->op->fields[i];
        // For these the fallback means that nothing was given, and is no number to show.
        bool is_option = !field->required && (field->summary || field->kind != FIELD_SIZE);
        if (labeller->omitted[i] || (is_option && box->to.field[i] == field->fallback))
            continue;
        text_separate(&label, " ");
        text_printf(&label, "%s=", field->name);
        if (box->from.field[i] != box->to.field[i])
            text_printf(&label, "%" PRId64 "..", box->from.field[i]);
        text_printf(&label, "%s", field_format(labeller->arena, field, box->to.field[i]));
    }
    return text_string(&label);
}

const char *label_shape(const Labeller *labeller, const Shape *shape) {
    return label_box(labeller, &(Box){*shape, *shape});
}

const char *label_range(const Labeller *labeller, const FamilyRange *family) {
    return arena_printf(labeller->arena, "%s%s", family->has_gaps ? "parts of " : "",
                        label_box(labeller, &family->box));
}

const char *label_sizes(const Labeller *labeller, const Box *whole, const Box *part) {
    Labeller sizes = *labeller;
    for (size_t i = 0; i < MAX_FIELDS; i++)
        sizes.omitted[i] = whole->from.field[i] == whole->to.field[i];
    return label_box(&sizes, part);
}

const char *label_place(const Labeller *labeller, const Box *whole, const Shape *shape) {
    return label_sizes(labeller, whole, &(Box){*shape, *shape});
}

static void add_word(Text *text, const char *word) {
    size_t length = strlen(word);
    bool is_long = text_starts_with(word, PASS_PREFIX) && length > LONGEST_WHOLE_PASS;
    const char *cut = is_long ? strchr(word + KEPT_OF_LONG_PASS, ',') : NULL;
    if (!cut) {
        text_printf(text, "%s", word);
        return;
    }
    size_t more = 0;
    for (const char *c = cut; *c != '\0'; c++)
        more += *c == ',';
    text_printf(text, "%.*s,...(%zu more)", (int)(cut - word), word, more);
}

const char *label_settings(Arena *arena, const char *text) {
    Text label = {.arena = arena};
    char *rest = arena_strdup(arena, text);
    while (rest) {
        add_word(&label, strsep(&rest, " "));
        text_printf(&label, "%s", rest ? " " : "");
    }
    return text_string(&label);
}

const char *label_vendor(const Operation *op) {
    return op->vendor ? op->vendor : "vendor";
}

const char *label_default(const Operation *op) {
    return op->capture ? "original" : "default";
}
