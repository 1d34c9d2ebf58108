// Fails when a built-in kernel has changed since the quickstart was recorded. To mend it, on a GPU:
//   tunectl search examples/quickstart/objective.yaml -o /tmp/controls.json --force
//       --record examples/quickstart/recording.csv
#include "kernels/shape.h"
#include "search/measure/recording.h"
#include "tests/support/support.h"

#include <string.h>

static const char *recorded_hash(const Recording *recording, const Controls *controls,
                                 size_t index) {
    const Variant *variant = &controls->variants.items[controls->dispatch[index].variant];
    const char *shape =
        shape_key(ARENA, recording->op, &controls->workload.shapes.items[index].shape);
    for (size_t i = 0; i < recording->records.count; i++) {
        const Record *record = recording->records.items[i];
        if (record->stage == STAGE_REPORT && strcmp(record->shape, shape) == 0 &&
            strcmp(record->kernel, controls->kernels.items[variant->kernel].name) == 0 &&
            strcmp(record->params, variant->params) == 0 &&
            strcmp(record->flags, variant->flags) == 0)
            return record->code.hex;
    }
    fail_msg("the replay's winner on %s is not the recorded one: %s", shape, variant->params);
    return "";
}

static void the_recording_replays_to_its_winners_and_their_code(void **state) {
    (void)state;
    const char *path = source_path("examples/quickstart/recording.csv");
    Run run = TUNECTL("search", source_path("examples/quickstart/objective.yaml"), "-o",
                      "controls.json", "--replay", path);
    Strings lines = text_split(ARENA, assert_exit(run, 0).out, '\n');
    for (size_t i = 0; i < lines.count; i++)
        assert_in_range(strlen(lines.items[i]), 0, 120);
    Recording *recording = NULL;
    Controls controls = {0};
    assert_ok(recording_read(ARENA, path, &recording, ERROR));
    assert_ok(controls_read(ARENA, "controls.json", &controls, ERROR));
    assert_true(controls.complete);
    bool same_compiler = strcmp(controls.compiler.version, recording->compiler) == 0;
    for (size_t i = 0; i < controls.workload.shapes.count; i++) {
        const char *hash = recorded_hash(recording, &controls, i);
        if (same_compiler)
            assert_string_equal(controls.variants.items[controls.dispatch[i].variant].code.hex,
                                hash);
        assert_true(controls.dispatch[i].evidence.rivals[RIVAL_DEFAULT].measured);
        assert_true(controls.dispatch[i].evidence.rivals[RIVAL_VENDOR_BEST].measured);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_recording_replays_to_its_winners_and_their_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
