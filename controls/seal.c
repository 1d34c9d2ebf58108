#include "controls/seal.h"

#include "controls/digest.h"

#include <math.h>

static void hash_optional(Hasher *hasher, const char *text) {
    hash_string(hasher, text ? text : "");
}

static void hash_compiler(Hasher *hasher, const Compiler *compiler) {
    hash_optional(hasher, compiler->name);
    hash_optional(hasher, compiler->version);
    hash_optional(hasher, compiler->id);
}

static void hash_real(Hasher *hasher, const char *format, double value) {
    Arena scratch = {0};
    hash_string(hasher, isfinite(value) ? arena_printf(&scratch, format, value) : "");
    arena_free(&scratch);
}

static Digest digest_search(const Controls *controls) {
    const Workload *workload = &controls->workload;
    Hasher *hasher = hash_begin();
    digest_add_task(hasher, workload);
    hash_integer(hasher, workload->sms);
    hash_string(hasher, controls->device.name);
    hash_string(hasher, controls->device.arch);
    hash_integer(hasher, controls->device.sms);
    hash_integer(hasher, controls->device.shared_max);
    hash_integer(hasher, controls->device.l2_bytes);
    hash_compiler(hasher, &controls->compiler);
    hash_optional(hasher, controls->timer);
    hash_optional(hasher, controls->vendor);
    hash_integer(hasher, controls->replayed);
    hash_integer(hasher, controls->complete);
    if (!controls->format_1) // which decides how a launcher chooses
        hash_integer(hasher, 2);
    return hash_end(hasher);
}

// `check` spares a rebuild where these digests still hold, so they must belong to the code hashes.
static Digest digest_record(const KernelRecord *record) {
    Hasher *hasher = hash_begin();
    hash_string(hasher, record->name);
    hash_string(hasher, record->recipe.hex);
    hash_string(hasher, record->lookups.hex);
    hash_compiler(hasher, &record->compiler);
    if (record->has_tolerance) {
        hash_real(hasher, "%.12g", record->tolerance.relative);
        hash_real(hasher, "%.12g", record->tolerance.absolute);
    }
    for (size_t i = 0; i < record->sources.count; i++) {
        hash_string(hasher, record->sources.items[i].path);
        hash_string(hasher, record->sources.items[i].digest.hex);
    }
    return hash_end(hasher);
}

static Digest digest_variant(const Variant *variant, const Digest *record) {
    Arena scratch = {0};
    Hasher *hasher = hash_begin();
    hash_string(hasher, record->hex);
    hash_string(hasher, text_sort_words(&scratch, variant->params));
    hash_string(hasher, text_sort_words(&scratch, variant->flags));
    hash_string(hasher, variant->code.hex);
    hash_string(hasher, variant->launch.hex);
    hash_integer(hasher, variant->tuned_only);
    if (variant->passes.versions)
        hash_string(hasher, text_sort_words(&scratch, variant->passes.versions));
    if (variant->passes.ptxas)
        hash_string(hasher, variant->passes.ptxas);
    arena_free(&scratch);
    return hash_end(hasher);
}

// With the digits that the file keeps.
static void hash_speedup(Hasher *hasher, const char *name, const Speedup *speedup) {
    hash_string(hasher, name);
    hash_real(hasher, "%.4f", speedup->ratio);
    hash_real(hasher, "%.4f", speedup->low);
    hash_real(hasher, "%.4f", speedup->high);
}

static void hash_cost(Hasher *hasher, const Timing *time, const Energy *energy) {
    hash_integer(hasher, time->median_ns);
    hash_integer(hasher, time->low_ns);
    hash_integer(hasher, time->high_ns);
    if (energy->median_nj > 0) {
        hash_integer(hasher, energy->median_nj);
        hash_integer(hasher, energy->low_nj);
        hash_integer(hasher, energy->high_nj);
    }
}

static void hash_comparison(Hasher *hasher, const char *name, const Comparison *rival) {
    hash_speedup(hasher, name, &rival->speedup);
    hash_cost(hasher, &rival->time, &rival->energy);
    if (rival->energy.median_nj > 0)
        hash_speedup(hasher, "energy_ratio", &rival->energy_ratio);
}

// What was not measured is left out, so that the evidence can gain a figure.
static void hash_evidence(Hasher *hasher, const Evidence *evidence) {
    hash_integer(hasher, evidence->rounds);
    hash_integer(hasher, evidence->disturbed);
    hash_cost(hasher, &evidence->time, &evidence->energy);
    for (Rival i = 0; i < RIVAL_COUNT; i++) {
        if (evidence->rivals[i].measured)
            hash_comparison(hasher, RIVAL_NAMES[i], &evidence->rivals[i]);
    }
    for (size_t i = 0; i < evidence->without.count; i++)
        hash_comparison(hasher, evidence->without.items[i].setting,
                        &evidence->without.items[i].comparison);
    if (evidence->from_parameters.ratio > 0)
        hash_speedup(hasher, "from_parameters", &evidence->from_parameters);
    if (evidence->from_flags.ratio > 0)
        hash_speedup(hasher, "from_flags", &evidence->from_flags);
    if (evidence->from_compiler.ratio > 0)
        hash_speedup(hasher, "from_compiler", &evidence->from_compiler);
    if (evidence->chain > 0) {
        hash_string(hasher, "chain");
        hash_integer(hasher, evidence->chain);
    }
}

static void hash_probe(Hasher *hasher, const Probe *probe) {
    hash_integer(hasher, probe->median_ns);
    hash_real(hasher, "%.4f", probe->speedup);
}

static void hash_band(Hasher *hasher, const Controls *controls, size_t index,
                      const Digest *variants) {
    const Operation *op = controls->workload.op;
    const BandTable *table = &controls->dispatch[index].table;
    digest_add_shape(hasher, op, &controls->workload.shapes.items[index].from, true);
    hash_integer(hasher, table->made);
    for (size_t i = 0; i < table->rows.count; i++) {
        const TableRow *row = &table->rows.items[i];
        digest_add_row(hasher, op, row);
        hash_string(hasher,
                    row->variant < controls->variants.count ? variants[row->variant].hex : "");
        hash_probe(hasher, &row->from);
        hash_probe(hasher, &row->to);
    }
}

static const Digest *digest_each_variant(Arena *arena, const Controls *controls) {
    Digest *records = NEW_ARRAY(arena, Digest, controls->kernels.count);
    for (size_t i = 0; i < controls->kernels.count; i++)
        records[i] = digest_record(&controls->kernels.items[i]);
    Digest *variants = NEW_ARRAY(arena, Digest, controls->variants.count);
    for (size_t i = 0; i < controls->variants.count; i++) {
        const Variant *variant = &controls->variants.items[i];
        variants[i] = digest_variant(variant, &records[variant->kernel]);
    }
    return variants;
}

Digest *seals_compute(Arena *arena, const Controls *controls) {
    const Workload *workload = &controls->workload;
    Digest search = digest_search(controls);
    const Digest *variants = digest_each_variant(arena, controls);
    size_t count = controls->variants.count;
    Digest *seals = NEW_ARRAY(arena, Digest, workload->shapes.count);
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Dispatch *rule = &controls->dispatch[i];
        Hasher *hasher = hash_begin();
        hash_string(hasher, search.hex);
        digest_add_shape(hasher, workload->op, &workload->shapes.items[i].shape, true);
        hash_string(hasher, rule->variant < count ? variants[rule->variant].hex : "");
        hash_string(hasher, rule->has_twin && rule->twin < count ? variants[rule->twin].hex : "");
        hash_evidence(hasher, &rule->evidence);
        if (entry_is_band(&workload->shapes.items[i]))
            hash_band(hasher, controls, i, variants);
        seals[i] = hash_end(hasher);
    }
    return seals;
}
