#include "compile/cubin/nv_info.h"
#include "controls/launcher/parts.h"
#include "kernels/candidate/hook_trailer.h"
#include "kernels/runtime/driver_functions.h"
#include "kernels/shape.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const Launcher *launcher;
    Generated *generated;
    Text cubins;
    Text codes;
    Text variants;
    Text models;
    int cuda;
} Writer;

const char *generate_literal(Arena *arena, const char *text) {
    Text literal = {.arena = arena};
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++) {
        if (*c < ' ' || *c > '~' || strchr("\"\\?*", *c))
            text_printf(&literal, "\\%03o", *c);
        else
            text_append(&literal, c, 1);
    }
    return arena_printf(arena, "\"%s\"", text_string(&literal));
}

// Words compile several times faster than bytes. Every CUDA host is little-endian.
static void write_cubin(Text *text, size_t index, const GeneratedFile *file) {
    text_printf(text, "// %s\n", file->name);
    text_printf(text, "static const uint64_t tc_cubin_%zu[] __attribute__((aligned(64))) = {",
                index);
    for (size_t at = 0; at < file->content.size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        size_t left = file->content.size - at;
        memcpy(&word, (const char *)file->content.data + at,
               left < sizeof word ? left : sizeof word);
        text_printf(text, "%s%#" PRIx64 ",", at % (4 * sizeof word) == 0 ? "\n    " : " ", word);
    }
    text_printf(text, "\n};\n\n");
}

// The index of the program's code, which is written if it is new.
static size_t write_code(Writer *writer, const Device *device, const Program *program) {
    Generated *generated = writer->generated;
    GeneratedFile file = {arena_printf(writer->arena, "%s.sm_%d.%s.cubin", writer->launcher->name,
                                       arch_number(device->arch), program->code.hex),
                          program->cubin};
    size_t index = generated->cubins.count;
    for (size_t i = 0; i < index; i++) {
        if (strcmp(generated->cubins.items[i].name, file.name) == 0)
            return i;
    }
    PUSH(writer->arena, &generated->cubins, file);
    write_cubin(&writer->cubins, index, &file);
    Text entries = {.arena = writer->arena};
    for (size_t i = 0; i < program->entries.count; i++) {
        text_separate(&entries, ", ");
        text_printf(&entries, "%s", generate_literal(writer->arena, program->entries.items[i]));
    }
    Bytes hook = hook_trailer_image(program->cubin);
    ptrdiff_t start = hook.size > 0 ? (const char *)hook.data - (const char *)file.content.data : 0;
    // Every driver of a major version loads the cubins of all its toolkits.
    int cuda = nv_info_toolkit(program->cubin) / 10;
    writer->cuda = cuda > writer->cuda ? cuda : writer->cuda;
    text_printf(&writer->codes, "    {tc_cubin_%zu, {%s}, %zu, %td, %zu, %d},\n", index,
                text_string(&entries), program->entries.count, start, hook.size, 1000 * cuda);
    return index;
}

static void write_integers(Text *text, const int64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        text_printf(text, i % 20 == 0 ? "\n    " : " ");
        // C has no literal for the least integer.
        if (values[i] == INT64_MIN)
            text_printf(text, "INT64_MIN,");
        else
            text_printf(text, "%" PRId64 ",", values[i]);
    }
}

// Writes the array unless it is empty, which C does not allow. Returns what points to it.
static const char *write_array(Writer *writer, const char *type, const char *name,
                               const Text *items) {
    if (items->size == 0)
        return "NULL";
    text_printf(&writer->variants, "static const %s %s[] = {%s\n};\n", type, name, items->data);
    return name;
}

static const char *write_words(Writer *writer, const char *name, const int64_t *words,
                               size_t count) {
    Text items = {.arena = writer->arena};
    write_integers(&items, words, count);
    return write_array(writer, "int64_t", name, &items);
}

static const char *braced(Arena *arena, const int64_t *values, size_t count) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        text_printf(&text, "%s%" PRId64, i > 0 ? ", " : "", values[i]);
    return arena_printf(arena, "{%s}", text_string(&text));
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

// One model of GPU that is being written.
typedef struct {
    size_t index;
    const LauncherModel *model;
    Router router;
} ModelWriter;

// Writes the arrays of the variant at `place` in the router, and appends its row to `rows`.
static void write_variant(Writer *writer, const ModelWriter *own, size_t place, Text *rows) {
    Arena *arena = writer->arena;
    const Controls *controls = own->model->controls;
    const Workload *workload = &controls->workload;
    size_t index = own->router.variants[place];
    const Variant *variant = &controls->variants.items[index];
    const tc_variant *routed = &own->router.model.variants[place];

    Text shapes = {.arena = arena};
    Text rates = {.arena = arena};
    for (size_t i = 0; i < routed->shape_count; i++) {
        const Shape *shape = &workload->shapes.items[own->router.shapes[place].items[i]].shape;
        write_integers(&shapes, shape->field, workload->op->field_count);
        text_printf(&shapes, " // %s", shape_describe(arena, workload->op, shape));
        if (own->router.model.by_cost)
            text_printf(&rates, "\n    {%.17g, %.17g},", routed->rates[i].ns,
                        routed->rates[i].cost);
    }
    int64_t align[TC_MAX_OPERANDS];
    for (size_t i = 0; i < TC_MAX_OPERANDS; i++)
        align[i] = routed->align[i];

    const char *id = arena_printf(arena, "%zu_%zu", own->index, index);
    text_printf(&writer->variants, "// kernel %s, flags %s\n// parameters %s\n",
                generate_literal(arena, controls->kernels.items[variant->kernel].name),
                generate_literal(arena, variant->flags), generate_literal(arena, variant->params));
    const char *name = arena_printf(arena, "tc_plan_%s", id);
    text_printf(rows, "\n    {%s, %zu, ",
                write_words(writer, name, routed->plan, routed->plan_words), routed->plan_words);
    name = arena_printf(arena, "tc_shapes_%s", id);
    text_printf(rows, "%s, %zu, ", write_array(writer, "int64_t", name, &shapes),
                routed->shape_count);
    text_printf(rows, "%zu, %#x, %s, %" PRId64 ", %" PRId64 ", %#x,",
                write_code(writer, &controls->device, &own->model->variants[index].program),
                routed->needs, truth(routed->tuned_only), routed->least_sms, routed->most_sms,
                routed->ignores);
    name = arena_printf(arena, "tc_cost_%s", id);
    text_printf(rows, "\n     %s, %zu, ",
                write_words(writer, name, routed->cost, routed->cost_words), routed->cost_words);
    name = arena_printf(arena, "tc_rates_%s", id);
    text_printf(rows, "%s, %s, %s},", write_array(writer, "tc_rate", name, &rates),
                truth(routed->rivalled), braced(arena, align, workload->op->operand_count));
    text_printf(&writer->variants, "\n");
}

static const char *write_rows(Writer *writer, const char *name, const tc_row *rows, size_t count) {
    Arena *arena = writer->arena;
    Text items = {.arena = arena};
    for (const tc_row *row = rows; row < rows + count; row++)
        text_printf(&items, "\n    {%s, %s, %u, %s},", braced(arena, row->from, TC_MAX_VARYING),
                    braced(arena, row->to, TC_MAX_VARYING), row->variant, truth(row->wins));
    return write_array(writer, "tc_row", name, &items);
}

// Appends the rest of the model's row, from its families on.
static void write_families(Writer *writer, const ModelWriter *own) {
    Arena *arena = writer->arena;
    const tc_model *model = &own->router.model;
    Text families = {.arena = arena};
    for (size_t i = 0; i < model->family_count; i++) {
        const tc_family *family = &model->families[i];
        text_printf(&families, "\n    {%s, %zu, %zu},",
                    braced(arena, family->fields, model->field_count), family->first_row,
                    family->row_count);
    }
    const char *name = arena_printf(arena, "tc_families_%zu", own->index);
    text_printf(&writer->models, "%s, %zu, ", write_array(writer, "tc_family", name, &families),
                model->family_count);
    name = arena_printf(arena, "tc_rows_%zu", own->index);
    text_printf(&writer->models, "%s, ",
                write_rows(writer, name, model->rows, own->router.row_count));
    name = arena_printf(arena, "tc_runs_%zu", own->index);
    text_printf(&writer->models, "%s, %s, %#x},\n",
                write_rows(writer, name, model->runs, own->router.run_count), truth(model->by_cost),
                model->arguments);
}

static void write_model(Writer *writer, size_t index) {
    Arena *arena = writer->arena;
    ModelWriter own = {index, &writer->launcher->models.items[index]};
    const Controls *controls = own.model->controls;
    RoutedVariant *routed = NEW_ARRAY(arena, RoutedVariant, controls->variants.count);
    for (size_t i = 0; i < controls->variants.count; i++) {
        const LauncherVariant *built = &own.model->variants[i];
        routed[i] =
            (RoutedVariant){built->program.plan, built->cost, built->least_sms, built->most_sms};
    }
    own.router = router_make(arena, controls, routed);
    const tc_model *model = &own.router.model;
    Text rows = {.arena = arena};
    for (size_t i = 0; i < model->variant_count; i++)
        write_variant(writer, &own, i, &rows);
    const char *name = arena_printf(arena, "tc_variants_%zu", index);
    text_printf(&writer->models, "    {%s, %d, %" PRId64 ", %zu, %#x,\n     %s, %zu, %#x, ",
                generate_literal(arena, model->name), model->capability, model->partition,
                model->field_count, model->choices, write_array(writer, "tc_variant", name, &rows),
                model->variant_count, model->varying);
    write_families(writer, &own);
    text_printf(&writer->variants, "\n");
}

TableParts generate_tables(Arena *arena, const Launcher *launcher, Generated *generated) {
    Text empty = {.arena = arena};
    Writer writer = {arena, launcher, generated, empty,
                     empty, empty,    empty,     TC_LEAST_DRIVER / 1000};
    for (size_t i = 0; i < launcher->models.count; i++)
        write_model(&writer, i);
    return (TableParts){text_string(&writer.cubins), text_string(&writer.codes),
                        text_string(&writer.variants), text_string(&writer.models),
                        arena_printf(arena, "%d", writer.cuda)};
}
