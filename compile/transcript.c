#include "compile/transcript.h"

#include "base/process/child.h"
#include "compile/stages/pipeline.h"

#include <math.h>
#include <string.h>

static void compile_in_child(int fd, void *job) {
    Arena arena = {0};
    Build build = pipeline_run(&arena, job);
    Text message = {.arena = &arena};
    wire_put_string(&message, build.code.hex);
    wire_put_string(&message, build.ptx ? build.ptx : "");
    wire_put_bytes(&message, build.translation.size > 0 ? build.translation.data : "",
                   build.translation.size);
    wire_put_integer(&message, (int64_t)build.command.count);
    for (size_t i = 0; i < build.command.count; i++)
        wire_put_string(&message, build.command.items[i]);
    wire_send(fd, &message, INFINITY);
}

bool transcript_make(Arena *arena, const CompileJob *job, const Digest *code,
                     Transcript *transcript, Error *error) {
    Child child;
    if (!child_start(&child, compile_in_child, (void *)job, error))
        return false;
    WireReader reader = {0};
    bool answered = wire_receive(arena, child.fd, INFINITY, &reader) == WIRE_OK;
    int status = child_stop(&child, 1);
    if (!answered)
        return FAIL(error, STATUS_FAILED, "%s: the compiler ended with %s", job->source,
                    child_describe(arena, status));
    bool same = strcmp(wire_get_string(&reader), code->hex) == 0;
    *transcript = (Transcript){.ptx = wire_get_string(&reader)};
    translation_unpack(arena, wire_get_bytes(&reader), &transcript->before);
    for (size_t left = wire_get_count(&reader, reader.rest.size); left > 0; left--)
        PUSH(arena, &transcript->command, wire_get_string(&reader));
    return (same && !reader.broken) ||
           FAIL(error, STATUS_FAILED,
                "%s: compiled to other code the second time; is it being edited?", job->source);
}
