// The launcher's Python module, and the shared library that it loads. The module is launcher.py.in
// with the other *.py.in pasted into it, each of which says what it does, and the operation's last.
#include "base/file.h"
#include "base/process/child.h"
#include "base/process/program.h"
#include "base/process/scratch_dir.h"
#include "base/process/wire.h"
#include "compile/toolchain/toolkit.h"
#include "controls/launcher/module_name.h"
#include "controls/launcher/parts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void write_choices(Text *text, const Field *field) {
    text_printf(text, "    \"%s\": {\n", field->name);
    for (size_t i = 0; i < field->choice_count; i++) {
        if (field->numbers)
            text_printf(text, "        %" PRId64 ": %" PRId64 ",\n", field->numbers[i],
                        field->numbers[i]);
        else
            text_printf(text, "        \"%s\": %zu,\n", field->choices[i].name, i + 1);
    }
    text_printf(text, "    },\n");
}

// As Python's `struct` spells the type of the field's member.
static char struct_code(const Field *field) {
    if (field->choices)
        return 'i';
    return field->kind == FIELD_REAL ? 'f' : 'q';
}

// An operation on contiguous arrays with one output starts with what all of those share.
static const char *operation_text(Arena *arena, const Operation *op) {
    const Placeholder parts[] = {
        {"cupy", generate_text("controls/launcher/cupy.py.in")},
        {"pytorch", generate_text("controls/launcher/pytorch.py.in")},
        {"operators", generate_text("controls/launcher/operators.py.in")},
        {NULL, NULL},
    };
    const Placeholder dense[] = {
        {"dense", generate_fill(arena, "controls/launcher/dense.py.in", parts).data},
        {"scales", generate_text("controls/launcher/scales.py.in")},
        {"routed", generate_text("controls/launcher/routed.py.in")},
        {NULL, NULL},
    };
    const char *path = arena_printf(arena, "kernels/%s/launcher.py.in", op->name);
    return generate_fill(arena, path, dense).data;
}

static Bytes module_text(Arena *arena, const Launcher *launcher) {
    const Operation *op = launcher->models.items[0].controls->workload.op;
    Text choices = {.arena = arena};
    Text fields = {.arena = arena};
    Text inputs = {.arena = arena};
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        if (field->kind != FIELD_TRAFFIC)
            text_printf(&fields, "    \"%s\": \"%c\",\n", field->name, struct_code(field));
        if (field->choices)
            write_choices(&choices, field);
    }
    for (size_t i = 0; i < op->operand_count; i++) {
        if (!op->operands[i].output)
            text_printf(&inputs, "    \"%s\",\n", op->operands[i].member);
    }
    const Placeholder placeholders[] = {
        {"name", launcher->name},
        {"op", op->name},
        {"choices", text_string(&choices)},
        {"fields", text_string(&fields)},
        {"inputs", text_string(&inputs)},
        {"output", arena_printf(arena, "%zu", operation_output(op))},
        {"operand_count", arena_printf(arena, "%zu", op->operand_count)},
        {"library", generate_text("controls/launcher/library.py.in")},
        {"plans", generate_text("controls/launcher/plans.py.in")},
        {"operation", operation_text(arena, op)},
        {NULL, NULL},
    };
    return generate_fill(arena, "controls/launcher/launcher.py.in", placeholders);
}

static bool compile_library(Arena *arena, const Generated *generated, const char *folder,
                            Bytes *library, Error *error) {
    // The shell splits $CC, which may hold options.
    static const char COMMAND[] = "exec $0 -O2 -shared -fPIC -pthread -I\"$1\" -o library \"$2\"";
    static const char UNIT[] = "python-library.c"; // no launcher's name has a hyphen
    const Placeholder placeholders[] = {{"name", generated->name}, {NULL, NULL}};
    Bytes unit = generate_fill(arena, "controls/launcher/library.c.in", placeholders);
    const GeneratedFile *header = &generated->header;
    const GeneratedFile *source = &generated->source;
    if (!file_write(path_join(arena, folder, header->name), header->content, error) ||
        !file_write(path_join(arena, folder, source->name), source->content, error) ||
        !file_write(path_join(arena, folder, UNIT), unit, error))
        return false;
    const char *given = getenv("CC");
    const char *compiler = given && *given != '\0' ? given : "cc";
    const char *headers = toolkit_headers() ? toolkit_headers() : "/usr/local/cuda/include";
    const char *const words[] = {"/bin/sh", "-c", COMMAND, compiler, headers, UNIT, NULL};
    Text log = {.arena = arena};
    int status = program_run(folder, words, &log);
    if (status != 0)
        return FAIL(error, STATUS_MISSING,
                    "%s did not compile %s (%s):\n%s--python needs GCC or Clang as $CC, and cuda.h "
                    "in the toolkit that $CUDA_HOME names",
                    compiler, source->name, child_describe(arena, status), text_string(&log));
    return file_read(arena, path_join(arena, folder, "library"), SIZE_MAX, library, error);
}

// Answers with a status, and then the library or the error's message.
static void build_in_child(int fd, void *generated) {
    Arena arena = {0};
    Error error = {0};
    ScratchDir scratch_dir = {0};
    Bytes library = {"", 0};
    if (scratch_dir_open(&arena, &scratch_dir, &error)) {
        compile_library(&arena, generated, scratch_dir.folder, &library, &error);
        scratch_dir_close(&scratch_dir);
    }
    Text reply = {.arena = &arena};
    wire_put_integer(&reply, error.status);
    if (error.status == STATUS_OK)
        wire_put_bytes(&reply, library.data, library.size);
    else
        wire_put_string(&reply, error.message);
    wire_send(fd, &reply, INFINITY);
    error_clear(&error);
    arena_free(&arena);
}

static bool build_library(Arena *arena, Generated *generated, Error *error) {
    Child child = {0};
    if (!child_start(&child, build_in_child, generated, error))
        return false;
    WireReader reply = {0};
    bool answered = wire_receive(arena, child.fd, INFINITY, &reply) == WIRE_OK;
    int ending = child_stop(&child, 1);
    if (!answered)
        return FAIL(error, STATUS_FAILED, "building %s ended with %s", generated->library.name,
                    child_describe(arena, ending));
    Status status = (Status)wire_get_count(&reply, STATUS_MISSING);
    if (status != STATUS_OK)
        return FAIL(error, status, "%s", wire_get_string(&reply));
    generated->library.content = wire_get_bytes(&reply);
    return true;
}

bool launcher_add_python(Arena *arena, const Launcher *launcher, Generated *generated,
                         Error *error) {
    const char *problem = module_name_problem(launcher->name);
    if (problem)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--python: the name '%s' %s; give the objective another, such as `name: "
                    "tuned_%s`, which needs no new search",
                    launcher->name, problem, launcher->name);
    generated->module.name = arena_printf(arena, "%s.py", launcher->name);
    generated->module.content = module_text(arena, launcher);
    generated->library.name = arena_printf(arena, "lib%s.so", launcher->name);
    return build_library(arena, generated, error);
}
