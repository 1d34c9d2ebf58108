// A prefix for the entry's name. ptxas may make other code for one that starts with "cutlass".
#include "compile/passes/pass.h"
#include "compile/ptx/lexer.h"

#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    *setting = arena_strdup(arena, text);
    return (strspn(text, LETTERS) > 0 && text[strspn(text, LETTERS "0123456789_")] == '\0') ||
           REFUSE(error, "expected a letter, and then letters, digits or _");
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    (void)kernel;
    (void)error;
    PUSH(arena, settings, "cutlass");
    return true;
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    const PtxFunction *entry = kernel->entry;
    const char *prefix = setting;
    if (text_starts_with(entry->name, prefix))
        return REFUSE(error, "the entry's name already starts so");
    edits->symbol = arena_printf(arena, "%s_%s", prefix, entry->name);
    const char *text = kernel->module->text;
    const char *names = arena_printf(arena, "%s %s", entry->name, edits->symbol);
    PtxLexer lexer = {text, 1};
    bool declares = false; // nvcc declares an entry before it defines it
    for (PtxToken token; (token = ptx_lex(&lexer)).kind != PTX_TOKEN_END;) {
        if (declares && ptx_token_is(&token, entry->name))
            ptx_rename(&edits->writer, entry, (size_t)(token.text - text), edits->symbol);
        else if (ptx_token_is(&token, names))
            return REFUSE(error, "line %zu has the name %.*s too", token.line, (int)token.length,
                          token.text);
        declares = ptx_token_is(&token, ".entry");
    }
    return true;
}

const Pass NAME_PASS = {
    .name = "name",
    .version = 1,
    .form = "PREFIX",
    .condition = "nothing else in the module has the old name or the new one",
    .parse = parse,
    .propose = propose,
    .rewrite = rewrite,
};
