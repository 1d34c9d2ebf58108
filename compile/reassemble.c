#include "compile/reassemble.h"

#include "base/clock.h"
#include "base/process/child.h"
#include "compile/pool.h"
#include "compile/stages/pipeline.h"

#include <math.h>

typedef struct {
    const CompileJob *job;
    const Translation *input;
} Request;

static void assemble_in_child(int fd, void *context) {
    const Request *request = context;
    Arena arena = {0};
    Build build = pipeline_assemble(&arena, request->job, request->input);
    Text message = {.arena = &arena};
    build_encode(&message, &build);
    wire_send(fd, &message, INFINITY);
}

bool reassemble(Arena *arena, const CompileJob *job, const Translation *input, Build *build,
                Error *error) {
    Request request = {job, input};
    double limit = 0;
    Child child;
    if (!pool_time_limit(COMPILE_ALL_SECONDS, &limit, error) ||
        !child_start(&child, assemble_in_child, &request, error))
        return false;
    WireReader reader = {0};
    WireStatus result = wire_receive(arena, child.fd, clock_now() + limit, &reader);
    int status = child_stop(&child, 1);
    if (result == WIRE_TIMEOUT)
        return FAIL(error, STATUS_FAILED,
                    "%s: ptxas took more than %g s; set TUNECTL_COMPILE_TIMEOUT to allow more",
                    job->source, limit);
    return (result == WIRE_OK && build_decode(arena, &reader, build)) ||
           FAIL(error, STATUS_FAILED, "%s: the assembler ended with %s", job->source,
                child_describe(arena, status));
}
