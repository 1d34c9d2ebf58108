#include "compile/stages/assemble.h"

#include "base/file.h"
#include "compile/stages/tool.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_CUBIN_BYTES = 512 << 20
};

// Not file_write, which would wait for the disk.
bool assembly_put(const Assembly *assembly, const char *name, Bytes content, Error *error) {
    const char *path = path_join(assembly->arena, assembly->scratch_dir.folder, name);
    FILE *file = fopen(path, "wbe");
    bool written = file && fwrite(content.data, 1, content.size, file) == content.size;
    return (file && fclose(file) == 0 && written) ||
           FAIL(error, STATUS_FAILED, "%s: cannot write: %s", path, strerror(errno));
}

// Names the user's files in place of their copies.
static const char *with_own_name(Arena *arena, const char *log, const char *copy, const char *own) {
    Text text = {.arena = arena};
    for (const char *at = strstr(log, copy); at; at = strstr(log, copy)) {
        text_printf(&text, "%.*s%s", (int)(at - log), log, own);
        log = at + strlen(copy);
    }
    text_printf(&text, "%s", log);
    return text_string(&text);
}

bool assembly_run(Assembly *assembly, const char *input, Error *error) {
    Arena *arena = assembly->arena;
    const CompileJob *job = assembly->job;
    Artifact *output = assembly->output;
    PUSH(arena, &assembly->words, "--output-file=" CUBIN_FILE);
    PUSH(arena, &assembly->words, input);
    if (output->command.count > 0)
        PUSH(arena, &output->command, "&&");
    for (size_t i = 0; i < assembly->words.count; i++)
        PUSH(arena, &output->command, i == 0 ? job->assembler.name : assembly->words.items[i]);
    PUSH(arena, &assembly->words, NULL);
    Text said = {.arena = arena};
    output->outcome = tool_run(assembly->scratch_dir.folder, assembly->words.items, &said);
    const char *log = text_string(&said);
    if (job->language == LANGUAGE_PTX && job->passes.count == 0) // passes move its lines
        log = with_own_name(arena, log, PTX_FILE, job->source);
    if (job->acf)
        log = with_own_name(arena, log, ACF_FILE, job->acf->name);
    output->log = arena_printf(arena, "%s%s", output->log, log);
    return output->outcome != OUTCOME_OK ||
           file_read(arena, path_join(arena, assembly->scratch_dir.folder, CUBIN_FILE),
                     MAX_CUBIN_BYTES, &output->cubin, error);
}

void assembly_finish(Assembly *assembly, Error *error) {
    Artifact *output = assembly->output;
    if (assembly->scratch_dir.folder)
        scratch_dir_close(&assembly->scratch_dir);
    if (!error->message)
        return;
    output->outcome = OUTCOME_COMPILER_CRASH;
    output->log = arena_printf(assembly->arena, "%s: error: %s\n%s", assembly->job->source,
                               error->message, output->log);
    error_clear(error);
}
