#include "tests/support/compiling.h"

#include "tests/support/support.h"

CompileJob job_in(const char *folder, const char *entry) {
    CompileJob job = {.folder = folder, .source = "k.cu", .arch = "sm_90a"};
    PUSH(ARENA, &job.entries, entry);
    return job;
}

CompileJob job_with(CompileJob job, const char *option) {
    Strings options = {0};
    for (size_t i = 0; i < job.options.count; i++)
        PUSH(ARENA, &options, job.options.items[i]);
    PUSH(ARENA, &options, option);
    job.options = options;
    return job;
}

Build build_of(CompileJob job) {
    Build build = {0};
    assert_ok(compile_all(ARENA, &job, 1, &build, ERROR));
    return build;
}

Build good_build_of(CompileJob job) {
    Build build = build_of(job);
    if (build.outcome != OUTCOME_OK)
        fail_msg("%s\n%s", build.summary, build.log);
    return build;
}

Build good_build_of_text(const char *text, const char *entry) {
    write_text("k.cu", text);
    return good_build_of(job_in(".", entry));
}
