#include "controls/router.h"

#include "base/map.h"
#include "kernels/candidate/numbering.h"
#include "kernels/runtime/predict.h"
#include "kernels/shape.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static_assert((int)TC_MAX_FIELDS == (int)MAX_FIELDS && (int)TC_MAX_VARYING == (int)MAX_VARYING,
              "the runtime must hold any shape");

// In the order in which a launcher looks at them.
typedef enum {
    ROW_TUNED,  // one tuned shape
    ROW_PROBED, // a row of a band's table
    ROW_BELOW,  // the shapes just below a tuned one
} RowKind;

typedef struct {
    Shape family;
    RowKind kind;
    size_t serial;
    size_t owner;
    TableRow row;
} SortedRow;

typedef LIST(const Shape *) Losses;

typedef struct {
    Arena *arena;
    const Controls *controls;
    const Operation *op;
    tc_facts facts;
    Map rivalled; // the forms on which the vendor library was raced
    Map losses;   // for each family, the tuned shapes so far that lost to it, in ascending order
    LIST(SortedRow) rows;
    uint32_t arguments; // as tc_model has them
} Builder;

const Shape **router_examples(Arena *arena, const Controls *controls) {
    const Shape **examples = NEW_ARRAY(arena, const Shape *, controls->variants.count);
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const Dispatch *rule = &controls->dispatch[i];
        const Shape *shape = &controls->workload.shapes.items[i].shape;
        examples[rule->variant] = shape;
        if (rule->has_twin)
            examples[rule->twin] = shape;
        for (size_t j = 0; j < rule->table.rows.count; j++)
            examples[rule->table.rows.items[j].variant] = &rule->table.rows.items[j].box.to;
    }
    return examples;
}

// Over the vendor library, in what is minimized; 0 if that is not known. Controls of format 1 hand
// nothing over, so they know none.
static double vendor_speedup(const Controls *controls, size_t index) {
    const Comparison *vendor = &controls->dispatch[index].evidence.rivals[RIVAL_VENDOR_FIRST];
    if (controls->format_1 || !vendor->measured)
        return 0;
    return vendor->energy_ratio.ratio > 0 ? vendor->energy_ratio.ratio : vendor->speedup.ratio;
}

TableRow router_tuned_row(const Controls *controls, size_t index) {
    const Shape *shape = &controls->workload.shapes.items[index].shape;
    const Dispatch *rule = &controls->dispatch[index];
    Probe probe = {rule->evidence.time.median_ns, vendor_speedup(controls, index)};
    bool wins = !(probe.speedup > 0 && probe.speedup < TABLE_LEAST_WIN);
    return (TableRow){{*shape, *shape}, rule->variant, wins, probe, probe};
}

bool router_uses_row(const Controls *controls, const TableRow *row) {
    return !controls->variants.items[row->variant].tuned_only;
}

// A variant takes no longer on a smaller shape, and the vendor library gains no more from that than
// the roofline does. So a win holds down to where the roofline has fallen by the winning margin.
static Box box_below(const Operation *op, const Shape *tuned, double speedup) {
    double least = shape_roofline(op, tuned) / speedup;
    Box box = {*tuned, *tuned};
    for (size_t i = op->field_count; i-- > 0;) {
        if (!op->fields[i].varies)
            continue;
        int64_t lost = 0;
        int64_t won = tuned->field[i];
        while (won - lost > 1) {
            box.from.field[i] = lost + (won - lost) / 2;
            *(shape_roofline(op, &box.from) >= least ? &won : &lost) = box.from.field[i];
        }
        box.from.field[i] = won;
    }
    return box;
}

static Losses *losses_of(Builder *builder, const Shape *shape) {
    Shape family = shape_family(builder->op, shape);
    Losses *losses = map_get(&builder->losses, &family, sizeof family);
    if (!losses) {
        losses = NEW(builder->arena, Losses);
        map_put(&builder->losses, &family, sizeof family, losses);
    }
    return losses;
}

// A loss within such a box shows that the vendor library gains more there than the roofline does.
static bool is_refuted(const Losses *losses, const Box *below) {
    for (size_t i = losses->count; i-- > 0 && shape_compare(losses->items[i], &below->from) >= 0;) {
        if (box_contains(below, losses->items[i]))
            return true;
    }
    return false;
}

static void add_row(Builder *builder, RowKind kind, size_t owner, TableRow row) {
    SortedRow sorted = {shape_family(builder->op, &row.box.to), kind, builder->rows.count, owner,
                        row};
    for (size_t i = 0; i < builder->op->field_count; i++) {
        if (builder->arguments >> i & 1)
            sorted.family.field[i] = 0;
    }
    PUSH(builder->arena, &builder->rows, sorted);
}

static void add_rows_of(Builder *builder, size_t index) {
    const Controls *controls = builder->controls;
    const WeightedShape *entry = &controls->workload.shapes.items[index];
    const Dispatch *rule = &controls->dispatch[index];
    double speedup = vendor_speedup(controls, index);
    Shape form = shape_form(builder->op, &entry->shape);
    if (speedup > 0)
        map_put(&builder->rivalled, &form, sizeof form, builder);
    Losses *losses = losses_of(builder, &entry->shape);
    TableRow tuned = router_tuned_row(controls, index);
    // A row holds calls with any arguments, and such a variant was verified with only these.
    if (builder->arguments == 0 || router_uses_row(controls, &tuned))
        add_row(builder, ROW_TUNED, index, tuned);
    if (!tuned.wins)
        PUSH(builder->arena, losses, &entry->shape);
    for (size_t i = 0; i < rule->table.rows.count; i++) {
        const TableRow *row = &rule->table.rows.items[i];
        if (router_uses_row(controls, row))
            add_row(builder, ROW_PROBED, index, *row);
    }
    if (speedup <= 1 || rule->table.made || controls->variants.items[rule->variant].tuned_only)
        return;
    Box below = box_below(builder->op, &entry->shape, speedup);
    if (box_count(&below) > 1 && !is_refuted(losses, &below))
        add_row(builder, ROW_BELOW, index, (TableRow){below, rule->variant, true});
}

static int compare_rows(const void *a, const void *b) {
    const SortedRow *left = a;
    const SortedRow *right = b;
    int order = shape_compare(&left->family, &right->family);
    if (order == 0)
        order = (int)left->kind - (int)right->kind;
    return order != 0 ? order : (left->serial > right->serial) - (left->serial < right->serial);
}

static void make_runs(Arena *arena, Router *router) {
    router->run_count = (router->row_count + TC_ROWS_IN_RUN - 1) / TC_ROWS_IN_RUN;
    tc_row *runs = NEW_ARRAY(arena, tc_row, router->run_count);
    for (size_t i = 0; i < router->row_count; i++) {
        const tc_row *row = &router->model.rows[i];
        tc_row *run = &runs[i / TC_ROWS_IN_RUN];
        for (size_t j = 0; j < TC_MAX_VARYING; j++) {
            if (i % TC_ROWS_IN_RUN == 0 || row->from[j] < run->from[j])
                run->from[j] = row->from[j];
            if (row->to[j] > run->to[j])
                run->to[j] = row->to[j];
        }
    }
    router->model.runs = runs;
}

// `places` has each variant's index in the model.
static void make_rows(Builder *builder, const size_t *places, Router *router) {
    size_t count = builder->rows.count;
    const SortedRow *sorted = builder->rows.items;
    if (count > 0)
        qsort(builder->rows.items, count, sizeof *sorted, compare_rows);
    tc_row *rows = NEW_ARRAY(builder->arena, tc_row, count);
    LIST(tc_family) families = {0};
    router->owners = NEW_ARRAY(builder->arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        const TableRow *row = &sorted[i].row;
        rows[i] = (tc_row){.variant = (uint32_t)places[row->variant], row->wins};
        tc_row_sizes(&router->model, row->box.from.field, rows[i].from);
        tc_row_sizes(&router->model, row->box.to.field, rows[i].to);
        router->owners[i] = sorted[i].owner;
        if (i == 0 || shape_compare(&sorted[i - 1].family, &sorted[i].family) != 0) {
            tc_family family = {.first_row = i};
            memcpy(family.fields, sorted[i].family.field, sizeof family.fields);
            PUSH(builder->arena, &families, family);
        }
        families.items[families.count - 1].row_count++;
    }
    router->model.rows = rows;
    router->row_count = count;
    router->model.families = families.items;
    router->model.family_count = families.count;
}

// A twin is taken to be as fast as its variant, which goes first.
static void add_shapes(const Builder *builder, const Indexes *indexes, tc_variant *variant) {
    const Controls *controls = builder->controls;
    size_t fields = builder->op->field_count;
    int64_t *shapes = NEW_ARRAY(builder->arena, int64_t, indexes->count * fields);
    tc_rate *rates = NEW_ARRAY(builder->arena, tc_rate, indexes->count);
    for (size_t i = 0; i < indexes->count; i++) {
        const int64_t *shape = controls->workload.shapes.items[indexes->items[i]].shape.field;
        const Evidence *evidence = &controls->dispatch[indexes->items[i]].evidence;
        memcpy(shapes + i * fields, shape, fields * sizeof *shape);
        rates[i] = (tc_rate){(double)evidence->time.median_ns,
                             tc_cost(variant->cost, variant->cost_words, &builder->facts, shape)};
    }
    variant->shapes = shapes;
    variant->shape_count = indexes->count;
    variant->rates = rates;
}

static tc_variant make_variant(const Builder *builder, size_t index, const RoutedVariant *routed,
                               const Shape *example) {
    const Operation *op = builder->op;
    const Controls *controls = builder->controls;
    Shape form = shape_form(op, example);
    Plan numbered = plan_number(builder->arena, &routed->plan);
    tc_variant variant = {
        .plan = numbered.words,
        .plan_words = numbered.count,
        .tuned_only = controls->variants.items[index].tuned_only,
        .least_sms = routed->least_sms,
        .most_sms = routed->most_sms,
        .ignores = operation_optional(op, example) & ~plan_pointers(&routed->plan),
        .cost = routed->cost.words,
        .cost_words = controls->format_1 ? 0 : routed->cost.count,
        .rivalled = map_get(&builder->rivalled, &form, sizeof form) != NULL,
    };
    for (size_t i = 0; i < op->operand_count; i++) {
        if (op->extent(example, i).elements > 0 && !(operation_optional(op, example) >> i & 1))
            variant.needs |= 1U << i;
    }
    plan_alignments(&routed->plan, example, &controls->device, variant.align);
    return variant;
}

// A variant and its twin list the same shape, and the launcher takes the first of equals. So twins
// come last. Returns each variant's index in the model.
static const size_t *make_variants(const Builder *builder, const RoutedVariant *routed,
                                   Router *router) {
    Arena *arena = builder->arena;
    const Controls *controls = builder->controls;
    size_t count = controls->variants.count;
    const Shape **examples = router_examples(arena, controls);
    Indexes *shapes = NEW_ARRAY(arena, Indexes, count);
    bool *is_twin = NEW_ARRAY(arena, bool, count);
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const Dispatch *rule = &controls->dispatch[i];
        PUSH(arena, &shapes[rule->variant], i);
        if (rule->has_twin && rule->twin != rule->variant)
            PUSH(arena, &shapes[rule->twin], i);
        is_twin[rule->twin] |= rule->has_twin;
    }
    size_t *places = NEW_ARRAY(arena, size_t, count);
    tc_variant *variants = NEW_ARRAY(arena, tc_variant, count);
    router->model.variants = variants;
    router->variants = NEW_ARRAY(arena, size_t, count);
    router->shapes = NEW_ARRAY(arena, Indexes, count);
    for (int twins = 0; twins <= 1; twins++) {
        for (size_t i = 0; i < count; i++) {
            if (!examples[i] || is_twin[i] != twins)
                continue;
            size_t place = places[i] = router->model.variant_count++;
            variants[place] = make_variant(builder, i, &routed[i], examples[i]);
            add_shapes(builder, &shapes[i], &variants[place]);
            router->variants[place] = i;
            router->shapes[place] = shapes[i];
        }
    }
    return places;
}

Router router_make(Arena *arena, const Controls *controls, const RoutedVariant *variants) {
    const Workload *workload = &controls->workload;
    const Device *device = &controls->device;
    Builder builder = {arena,
                       controls,
                       workload->op,
                       {device->sms, device->shared_max},
                       {.arena = arena},
                       {.arena = arena}};
    Router router = {.model = {.name = device->name,
                               .capability = arch_number(device->arch),
                               .partition = workload->sms > 0 ? device->sms : 0,
                               .field_count = workload->op->field_count,
                               .by_cost = !controls->format_1}};
    for (size_t i = 0; i < workload->op->field_count; i++) {
        router.model.choices |= (uint32_t)(workload->op->fields[i].choices != NULL) << i;
        router.model.varying |= (uint32_t)workload->op->fields[i].varies << i;
        builder.arguments |= (uint32_t)(workload->op->fields[i].kind != FIELD_SIZE) << i;
    }
    router.model.arguments = builder.arguments;
    for (size_t i = 0; i < workload->shapes.count; i++)
        add_rows_of(&builder, i);
    make_rows(&builder, make_variants(&builder, variants, &router), &router);
    make_runs(arena, &router);
    return router;
}
