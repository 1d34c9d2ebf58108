#include "compile/ptx/module.h"

#include "compile/ptx/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const PtxFunction *ptx_function(const PtxModule *module, const char *name) {
    const size_t *index = map_get(&module->indexes, name, strlen(name));
    return index ? &module->functions.items[*index] : NULL;
}

const PtxStatement *ptx_find(const PtxStatements *statements, const char *stems) {
    for (size_t i = 0; i < statements->count; i++) {
        if (ptx_is(&statements->items[i], stems))
            return &statements->items[i];
    }
    return NULL;
}

static const PtxVariable *find_in_scope(const PtxScope *scope, const char *name) {
    size_t length = strlen(name);
    const PtxVariable *variable = map_get(&scope->variables, name, length);
    size_t stem = length;
    while (stem > 0 && isdigit((unsigned char)name[stem - 1]))
        stem--;
    if (variable || stem == length)
        return variable;
    variable = map_get(&scope->ranges, name, stem);
    return variable && strtoll(name + stem, NULL, 10) < variable->range ? variable : NULL;
}

const PtxVariable *ptx_variable(const PtxFunction *function, size_t statement, const char *name) {
    const PtxScope *scope = function->body.items[statement].scope;
    for (; scope; scope = scope->parent) {
        const PtxVariable *variable = find_in_scope(scope, name);
        if (variable && variable->statement < statement)
            return variable;
    }
    return NULL;
}

// Whether `text` starts with one of the words, up to the end of a suffix.
static bool starts_with_any(const char *text, const char *words) {
    while (*words != '\0') {
        size_t length = strcspn(words, " ");
        if (strncmp(text, words, length) == 0 && strchr(".:", text[length]))
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool ptx_is(const PtxStatement *statement, const char *stems) {
    return starts_with_any(statement->opcode, stems);
}

bool ptx_has(const PtxStatement *statement, const char *suffixes) {
    for (const char *dot = strchr(statement->opcode, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (starts_with_any(dot + 1, suffixes))
            return true;
    }
    return false;
}

static size_t length_without_selector(const PtxToken *word) {
    for (size_t i = 1; i + 2 < word->length; i++) {
        const char *at = word->text + i;
        if (at[0] == '.' && (at[1] == 'b' || at[1] == 'h') && isdigit((unsigned char)at[2]))
            return i;
    }
    return word->length;
}

Strings ptx_names(Arena *arena, const char *operand) {
    Strings names = {0};
    PtxLexer lexer = {.at = operand};
    for (PtxToken token; (token = ptx_lex(&lexer)).kind != PTX_TOKEN_END;) {
        if (token.kind == PTX_TOKEN_WORD)
            PUSH(arena, &names, arena_copy(arena, token.text, length_without_selector(&token)));
    }
    return names;
}

int64_t ptx_type_bytes(const char *type) {
    bool plain = *type != '\0' && strchr("busf", *type) && text_among(type + 1, "8 16 32 64 128");
    return plain ? strtol(type + 1, NULL, 10) / 8 : 0;
}

bool ptx_integer(const char *text, int64_t *value) {
    bool negative = *text == '-';
    if (!isdigit((unsigned char)text[negative]))
        return false;
    char *end = NULL;
    errno = 0;
    uint64_t size = strtoull(text + negative, &end, 0);
    *value = (int64_t)(negative ? -size : size);
    return errno == 0 && end[*end == 'U'] == '\0';
}
