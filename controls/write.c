#include "controls/controls.h"

#include "base/file.h"
#include "base/formats/json.h"
#include "controls/digest.h"
#include "controls/launches.h"
#include "controls/seal.h"
#include "controls/shard.h"
#include "kernels/shape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void put_path(JsonWriter *writer, const char *key, const Controls *controls,
                     const char *path) {
    Arena *arena = writer->text.arena;
    const char *folder = path_folder(arena, controls->path);
    json_put_string(writer, key, path ? path_relative(arena, folder, path) : NULL);
}

static void put_digest(JsonWriter *writer, const char *key, Digest digest) {
    json_put_string(writer, key, digest.hex);
}

static void put_choice(JsonWriter *writer, const Field *field, int64_t value) {
    const char *choice = field->choices[value].name;
    if (strcmp(choice, "true") == 0 || strcmp(choice, "false") == 0)
        json_put_bool(writer, field->name, strcmp(choice, "true") == 0);
    else if (field->numbers)
        json_put_integer(writer, field->name, field->numbers[value]);
    else
        json_put_string(writer, field->name, choice);
}

// A form has no numbers. An argument that is not given is left out, and a real one is text.
static void put_fields(JsonWriter *writer, const Operation *op, const Shape *shape, bool sizes) {
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        if (field->choices)
            put_choice(writer, field, shape->field[i]);
        else if (!sizes || shape->field[i] == 0)
            continue;
        else if (field->kind == FIELD_REAL)
            json_put_string(writer, field->name,
                            field_format(writer->text.arena, field, shape->field[i]));
        else
            json_put_integer(writer, field->name, shape->field[i]);
    }
}

static void put_shape(JsonWriter *writer, const Workload *workload, size_t index) {
    json_begin_object(writer, "shape", JSON_LINE);
    put_fields(writer, workload->op, &workload->shapes.items[index].shape, true);
    json_end_object(writer);
}

static void put_effort(JsonWriter *writer, const Effort *effort) {
    json_begin_object(writer, "effort", JSON_LINE);
    json_put_integer(writer, "budget_ms", effort->budget_ms);
    json_put_integer(writer, "trials", effort->trials);
    json_put_integer(writer, "trials_run", effort->trials_run);
    if (effort->trials_reached && effort->trials_run < effort->trials)
        json_put_bool(writer, "trials_reached", true);
    json_put_string(writer, "seed", arena_printf(writer->text.arena, "%" PRIu64, effort->seed));
    json_put_string(writer, "strategy", effort->strategy);
    json_end_object(writer);
}

static void put_gpu(JsonWriter *writer, const Device *device) {
    json_begin_object(writer, "gpu", JSON_LINE);
    json_put_string(writer, "name", device->name);
    json_put_string(writer, "arch", device->arch);
    json_put_integer(writer, "sms", device->sms);
    json_put_integer(writer, "shared_max", device->shared_max);
    json_put_integer(writer, "l2_bytes", device->l2_bytes);
    json_end_object(writer);
}

static void put_compiler(JsonWriter *writer, const Compiler *compiler) {
    json_begin_object(writer, "compiler", JSON_LINE);
    json_put_string(writer, "name", compiler->name);
    json_put_string(writer, "version", compiler->version);
    json_put_string(writer, "id", compiler->id);
    json_end_object(writer);
}

static void put_workload(JsonWriter *writer, const Workload *workload) {
    json_begin_object(writer, "workload", JSON_BLOCK);
    json_put_string(writer, "op", workload->op->name);
    json_put_string(writer, "minimize", METRIC_NAMES[workload->minimize]);
    json_put_string(writer, "cache", L2_NAMES[workload->cache]);
    json_put_string(writer, "regime", REGIME_NAMES[workload->regime]);
    json_put_string(writer, "numerics", NUMERICS_NAMES[workload->numerics]);
    if (workload->max_variants > 0)
        json_put_integer(writer, "max_variants", workload->max_variants);
    if (workload->sms > 0)
        json_put_integer(writer, "sms", workload->sms);
    json_begin_array(writer, "shapes", JSON_BLOCK);
    for (size_t i = 0; i < workload->shapes.count; i++) {
        json_begin_object(writer, NULL, JSON_LINE);
        put_fields(writer, workload->op, &workload->shapes.items[i].shape, true);
        json_put_real(writer, "weight", workload->shapes.items[i].weight);
        if (entry_is_band(&workload->shapes.items[i])) {
            json_begin_object(writer, "from", JSON_LINE);
            band_table_put_sizes(writer, workload->op, &workload->shapes.items[i].from);
            json_end_object(writer);
        }
        json_end_object(writer);
    }
    json_end_array(writer);
    if (workload->op->capture)
        launches_put(writer, workload->op->capture);
    json_end_object(writer);
}

static void put_fingerprints(JsonWriter *writer, const Controls *controls) {
    json_begin_object(writer, "fingerprints", JSON_BLOCK);
    put_digest(writer, "workload", digest_workload(&controls->workload));
    put_digest(writer, "variants",
               controls->unsealed ? digest_variants(controls) : digest_sealed_variants(controls));
    put_digest(writer, "dispatch", digest_dispatch(controls));
    json_end_object(writer);
}

static void put_kernel(JsonWriter *writer, const Controls *controls, const KernelRecord *kernel) {
    json_begin_object(writer, NULL, JSON_BLOCK);
    json_put_string(writer, "name", kernel->name);
    put_path(writer, "manifest", controls, kernel->manifest);
    put_digest(writer, "space", kernel->space);
    put_digest(writer, "recipe", kernel->recipe);
    if (kernel->compiler.name)
        put_compiler(writer, &kernel->compiler);
    if (kernel->has_tolerance) {
        json_begin_object(writer, "tolerance", JSON_LINE);
        json_put_real(writer, "relative", kernel->tolerance.relative);
        json_put_real(writer, "absolute", kernel->tolerance.absolute);
        json_end_object(writer);
    }
    if (kernel->lookups.hex[0] != '\0')
        put_digest(writer, "lookups", kernel->lookups);
    json_begin_object(writer, "sources", JSON_BLOCK);
    for (size_t i = 0; i < kernel->sources.count; i++)
        put_digest(writer, kernel->sources.items[i].path, kernel->sources.items[i].digest);
    json_end_object(writer);
    json_end_object(writer);
}

// "BM=128 BN=256" as an object.
static void put_settings(JsonWriter *writer, const char *key, const char *text, bool integers) {
    json_begin_object(writer, key, JSON_LINE);
    char *rest = arena_strdup(writer->text.arena, text);
    for (char *value = strsep(&rest, " "); value; value = strsep(&rest, " ")) {
        const char *name = strsep(&value, "=");
        if (value && integers)
            json_put_integer(writer, name, strtoll(value, NULL, 10));
        else if (value)
            json_put_string(writer, name, value);
    }
    json_end_object(writer);
}

static void put_variant(JsonWriter *writer, const Controls *controls, size_t index) {
    const Variant *variant = &controls->variants.items[index];
    json_begin_object(writer, NULL, JSON_BLOCK);
    json_put_integer(writer, "id", (int64_t)index);
    json_put_string(writer, "kernel", controls->kernels.items[variant->kernel].name);
    json_begin_object(writer, "form", JSON_LINE);
    put_fields(writer, controls->workload.op, &variant->form, false);
    json_end_object(writer);
    put_settings(writer, "params", variant->params, true);
    put_settings(writer, "flags", variant->flags, false);
    if (variant->passes.versions)
        put_settings(writer, "pass_versions", variant->passes.versions, true);
    if (variant->passes.ptxas)
        json_put_string(writer, "pass_ptxas", variant->passes.ptxas);
    put_digest(writer, "code_hash", variant->code);
    put_digest(writer, "launch_hash", variant->launch);
    json_put_bool(writer, "tuned_only", variant->tuned_only);
    json_end_object(writer);
}

static void put_dispatch(JsonWriter *writer, const Controls *controls) {
    json_begin_array(writer, "dispatch", JSON_BLOCK);
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const Dispatch *rule = &controls->dispatch[i];
        json_begin_object(writer, NULL, rule->table.made ? JSON_BLOCK : JSON_LINE);
        put_shape(writer, &controls->workload, i);
        json_put_integer(writer, "variant", (int64_t)rule->variant);
        if (rule->has_twin)
            json_put_integer(writer, "twin", (int64_t)rule->twin);
        band_table_put_rows(writer, controls->workload.op, &rule->table);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void put_timing(JsonWriter *writer, const Timing *time) {
    json_begin_object(writer, "time", JSON_LINE);
    json_put_integer(writer, "median_ns", time->median_ns);
    json_put_integer(writer, "low_ns", time->low_ns);
    json_put_integer(writer, "high_ns", time->high_ns);
    json_end_object(writer);
}

static void put_energy(JsonWriter *writer, const Energy *energy) {
    json_begin_object(writer, "energy", JSON_LINE);
    json_put_integer(writer, "median_nj", energy->median_nj);
    json_put_integer(writer, "low_nj", energy->low_nj);
    json_put_integer(writer, "high_nj", energy->high_nj);
    json_end_object(writer);
}

static void put_speedup(JsonWriter *writer, const char *key, const Speedup *speedup) {
    json_begin_object(writer, key, JSON_LINE);
    json_put_ratio(writer, "ratio", speedup->ratio);
    json_put_ratio(writer, "low", speedup->low);
    json_put_ratio(writer, "high", speedup->high);
    json_end_object(writer);
}

// `setting` is that of an omission, or NULL.
static void put_comparison(JsonWriter *writer, const char *key, const char *setting,
                           const Comparison *comparison) {
    json_begin_object(writer, key, JSON_BLOCK);
    if (setting)
        json_put_string(writer, "setting", setting);
    put_timing(writer, &comparison->time);
    put_speedup(writer, "speedup", &comparison->speedup);
    if (comparison->energy.median_nj > 0) {
        put_energy(writer, &comparison->energy);
        put_speedup(writer, "energy_ratio", &comparison->energy_ratio);
    }
    json_end_object(writer);
}

static void put_omissions(JsonWriter *writer, const Omissions *without) {
    if (without->count == 0)
        return;
    json_begin_array(writer, "without", JSON_BLOCK);
    for (size_t i = 0; i < without->count; i++)
        put_comparison(writer, NULL, without->items[i].setting, &without->items[i].comparison);
    json_end_array(writer);
}

static void put_evidence(JsonWriter *writer, const Controls *controls) {
    const Digest *seals = seals_compute(writer->text.arena, controls);
    json_begin_object(writer, "evidence", JSON_BLOCK);
    json_put_string(writer, "timer", controls->timer);
    json_put_string(writer, "vendor", controls->vendor);
    json_begin_array(writer, "shapes", JSON_BLOCK);
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const Evidence *evidence = &controls->dispatch[i].evidence;
        json_begin_object(writer, NULL, JSON_BLOCK);
        put_shape(writer, &controls->workload, i);
        json_put_integer(writer, "rounds", evidence->rounds);
        if (evidence->chain > 0)
            json_put_integer(writer, "chain", evidence->chain);
        json_put_bool(writer, "disturbed", evidence->disturbed);
        put_timing(writer, &evidence->time);
        if (evidence->energy.median_nj > 0)
            put_energy(writer, &evidence->energy);
        for (size_t rival = 0; rival < RIVAL_COUNT; rival++) {
            if (evidence->rivals[rival].measured)
                put_comparison(writer, RIVAL_NAMES[rival], NULL, &evidence->rivals[rival]);
        }
        if (evidence->from_parameters.ratio > 0)
            put_speedup(writer, "from_parameters", &evidence->from_parameters);
        if (evidence->from_flags.ratio > 0)
            put_speedup(writer, "from_flags", &evidence->from_flags);
        if (evidence->from_compiler.ratio > 0)
            put_speedup(writer, "from_compiler", &evidence->from_compiler);
        put_omissions(writer, &evidence->without);
        band_table_put_probes(writer, controls->workload.op, &controls->dispatch[i].table);
        if (!controls->unsealed) // writing never mends a seal
            put_digest(writer, "seal",
                       controls->dispatch[i].unverified ? digest_of("", 0) : seals[i]);
        json_end_object(writer);
    }
    json_end_array(writer);
    json_end_object(writer);
}

static void put_shard(JsonWriter *writer, const Shard *shard) {
    json_begin_object(writer, "shard", JSON_LINE);
    json_put_integer(writer, "index", shard->index);
    json_put_integer(writer, "count", shard->count);
    json_put_integer(writer, "from_revision", shard->from_revision);
    json_put_integer(writer, "shapes", shard->shapes);
    json_put_integer(writer, "max_variants", shard->max_variants);
    put_digest(writer, "workload", shard->workload);
    json_end_object(writer);
}

static void put_content(JsonWriter *writer, const Controls *controls) {
    json_put_integer(writer, "revision", controls->revision);
    json_put_string(writer, "name", controls->name);
    put_path(writer, "objective", controls, controls->objective);
    json_put_bool(writer, "kernels_given", controls->kernels_given);
    json_put_bool(writer, "complete", controls->complete);
    json_put_bool(writer, "replayed", controls->replayed);
    put_effort(writer, &controls->effort);
    put_gpu(writer, &controls->device);
    put_compiler(writer, &controls->compiler);
    put_workload(writer, &controls->workload);
    put_fingerprints(writer, controls);
    json_begin_array(writer, "kernels", JSON_BLOCK);
    for (size_t i = 0; i < controls->kernels.count; i++)
        put_kernel(writer, controls, &controls->kernels.items[i]);
    json_end_array(writer);
    json_begin_array(writer, "variants", JSON_BLOCK);
    for (size_t i = 0; i < controls->variants.count; i++)
        put_variant(writer, controls, i);
    json_end_array(writer);
    put_dispatch(writer, controls);
    put_evidence(writer, controls);
}

const char *controls_format(Arena *arena, const Controls *controls) {
    JsonWriter writer = {.text.arena = arena};
    json_begin_object(&writer, NULL, JSON_BLOCK);
    json_put_integer(&writer, "format", controls->format_1 ? 1 : CONTROLS_FORMAT);
    if (controls->shard.count > 0)
        put_shard(&writer, &controls->shard);
    if (!shard_is_idle(&controls->shard))
        put_content(&writer, controls);
    json_end_object(&writer);
    text_append(&writer.text, "\n", 1);
    return text_string(&writer.text);
}
