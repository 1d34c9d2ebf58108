#include "tests/support/agreement.h"

#include "base/file.h"
#include "tests/support/project.h"

void agreement_write_project(void) {
    project_write(".");
    edit_file("kernel/tiny.yaml", "[8, 16, 32], UNROLL: [1, 4]", "[8, 16], UNROLL: [1]");
    edit_file("kernel/tiny.yaml", "flags:\n  maxrregcount: [default, 32]", "flags: {}\npasses: []");
}

Run agreement_search(const char *folder, const char *option) {
    return RUN(build_path("tests/tunectl-double"), "search",
               path_join(ARENA, folder, "objective.yaml"), "-o",
               path_join(ARENA, folder, "controls.json"), option);
}

Run agreement_judge(void) {
    Run check = TUNECTL("check", "controls.json");
    assert_exit(TUNECTL("apply", "controls.json", "-o", "gen"), check.status);
    assert_exit(TUNECTL("apply", "controls.json", "-o", "new-gen"), check.status);
    if (check.status == 0) {
        assert_string_equal(read_text("gen/tiny.c"), read_text("new-gen/tiny.c"));
        assert_exit(RUN("rm", "-r", "new-gen"), 0);
    }
    return check;
}
