// From a checkpoint's config.json to a patched transformers model, on the built-in kernels.
#include "tests/support/python.h"
#include "tests/support/rig.h"

static void a_checkpoint_is_tuned_and_its_model_patched(void **state) {
    (void)state;
    rig_require(NULL);
    python_require("transformers");
    python_patch_model(build_path("tunectl"), NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(a_checkpoint_is_tuned_and_its_model_patched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
