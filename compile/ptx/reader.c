#include "compile/ptx/reader.h"

#include "compile/ptx/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LONE_MARKS "( ) [ ] { } , + -"

enum {
    MAX_QUOTED = 40,
    MAX_ELEMENTS = 1 << 30
};

typedef struct {
    Arena *arena;
    PtxModule *module;
    Error *error;
    PtxLexer lexer;
    PtxToken token; // the next one
    PtxToken last;  // the one before it
    size_t statements;
    Text operand; // room that each operand is put together in
} Reader;

#define FAIL_AT(reader, line, ...)                                                                 \
    (error_set((reader)->error, STATUS_BAD_INPUT, __VA_ARGS__),                                    \
     error_prefix((reader)->error, "%s:%zu: ", (reader)->module->file, line), false)

static void advance(Reader *reader) {
    reader->last = reader->token;
    reader->token = ptx_lex(&reader->lexer);
}

static bool at(const Reader *reader, const char *words) {
    return ptx_token_is(&reader->token, words);
}

static bool take(Reader *reader, const char *words) {
    bool found = at(reader, words);
    if (found)
        advance(reader);
    return found;
}

static bool is_dotted(const PtxToken *token) {
    return token->kind == PTX_TOKEN_WORD && token->text[0] == '.';
}

static bool is_number(const PtxToken *token) {
    return token->kind == PTX_TOKEN_WORD && isdigit((unsigned char)token->text[0]);
}

static bool is_name(const PtxToken *token) {
    return token->kind == PTX_TOKEN_WORD && !is_dotted(token) && !is_number(token);
}

static const char *take_text(Reader *reader) {
    advance(reader);
    return arena_copy(reader->arena, reader->last.text, reader->last.length);
}

static bool expected_at(Reader *reader, size_t line, const char *what) {
    const PtxToken *token = &reader->token;
    if (reader->lexer.fault)
        return FAIL_AT(reader, token->line, "%s", reader->lexer.fault);
    if (token->kind == PTX_TOKEN_END)
        return FAIL_AT(reader, reader->last.line, "expected %s, but the file ends", what);
    return FAIL_AT(reader, line, "expected %s before '%.*s'", what,
                   (int)(token->length < MAX_QUOTED ? token->length : MAX_QUOTED), token->text);
}

static bool expected(Reader *reader, const char *what) {
    return expected_at(reader, reader->token.line, what);
}

// For what should have ended the statement, whose line is the one to look at.
static bool expected_after(Reader *reader, const char *what) {
    return expected_at(reader, reader->last.line, what);
}

static bool count_statements(Reader *reader, size_t count, size_t line) {
    reader->statements += count;
    return reader->statements <= PTX_MAX_STATEMENTS ||
           FAIL_AT(reader, line, "there are more than %d statements", PTX_MAX_STATEMENTS);
}

static PtxStatement begin(const Reader *reader, PtxKind kind) {
    return (PtxStatement){.kind = kind,
                          .opcode = "",
                          .line = reader->token.line,
                          .start = (size_t)(reader->token.text - reader->module->text)};
}

static bool finish(Reader *reader, PtxStatement *statement, PtxStatements *list) {
    statement->end = (size_t)(reader->last.text + reader->last.length - reader->module->text);
    PUSH(reader->arena, list, *statement);
    return count_statements(reader, 1, statement->line);
}

// The brackets that are open, as the marks that will close them.
typedef struct {
    char closers[PTX_MAX_NESTING];
    size_t depth;
} Brackets;

// Passes one token, which must not be the end, a semicolon or a bracket that closes nothing.
static bool pass_token(Reader *reader, Brackets *open, const char *ending) {
    char mark = (char)(reader->token.kind == PTX_TOKEN_MARK ? reader->token.text[0] : ' ');
    if (open->depth > 0 && mark == open->closers[open->depth - 1]) {
        open->depth--;
    } else if (reader->token.kind == PTX_TOKEN_END || strchr(")]};@", mark)) {
        return expected_after(
            reader, open->depth == 0
                        ? ending
                        : arena_printf(reader->arena, "'%c'", open->closers[open->depth - 1]));
    } else if (strchr("([{", mark)) {
        if (open->depth == PTX_MAX_NESTING)
            return FAIL_AT(reader, reader->token.line, "brackets are nested more than %d deep",
                           PTX_MAX_NESTING);
        open->closers[open->depth++] = (char)(mark == '(' ? ')' : mark == '[' ? ']' : '}');
    }
    advance(reader);
    return true;
}

// From an opening bracket to the one that closes it.
static bool skip_brackets(Reader *reader) {
    Brackets open = {0};
    do {
        if (!pass_token(reader, &open, "a bracket"))
            return false;
    } while (open.depth > 0);
    return true;
}

// `ends` are the tokens that end the list. In an instruction no name follows another, so one that
// does shows where a semicolon is missing.
static bool read_operand(Reader *reader, PtxStatement *statement, const char *ends) {
    Text *text = &reader->operand;
    Brackets open = {0};
    text->size = 0;
    while (open.depth > 0 || !(at(reader, ",") || at(reader, ends))) {
        const PtxToken *last = &reader->last;
        bool joins = text->size > 0 && reader->token.kind == PTX_TOKEN_WORD &&
                     (last->kind != PTX_TOKEN_MARK || ptx_token_is(last, "] }"));
        if (joins && statement->kind == PTX_INSTRUCTION && !is_dotted(&reader->token))
            return expected_after(reader, "',' or ';'");
        if (text->size == 0 && at(reader, ":"))
            return expected(reader, "an operand");
        // Tokens that stood apart stay so, unless one is a mark that runs together with nothing.
        bool apart = last->text + last->length != reader->token.text &&
                     !ptx_token_is(last, LONE_MARKS) && !at(reader, LONE_MARKS);
        if (text->size > 0 && (apart || ptx_token_is(last, ",")))
            text_append(text, " ", 1);
        text_append(text, reader->token.text, reader->token.length);
        if (!pass_token(reader, &open, *ends == ')' ? "')'" : "';'"))
            return false;
    }
    if (text->size == 0)
        return expected(reader, "an operand");
    PUSH(reader->arena, &statement->operands, arena_copy(reader->arena, text->data, text->size));
    return true;
}

static bool read_operands(Reader *reader, PtxStatement *statement, const char *ends) {
    if (at(reader, ends))
        return true;
    do {
        if (!read_operand(reader, statement, ends))
            return false;
    } while (take(reader, ","));
    return true;
}

// Suffixes may stand apart, as in `.reg .b32`.
static const char *read_opcode(Reader *reader) {
    Text *text = &reader->operand;
    text->size = 0;
    do {
        text_append(text, reader->token.text, reader->token.length);
        advance(reader);
    } while (is_dotted(&reader->token) && !at(reader, ".entry .func"));
    return arena_copy(reader->arena, text->data, text->size);
}

// `.loc` and `.file` have no semicolon. They hold numbers and strings, and after a comma names too.
static void skip_line_table(Reader *reader) {
    advance(reader);
    while (is_number(&reader->token) || reader->token.kind == PTX_TOKEN_STRING ||
           at(reader, ", +") ||
           (is_name(&reader->token) && ptx_token_is(&reader->last, ", function_name")))
        advance(reader);
}

// A directive without a semicolon, such as `.target sm_80, debug` or `.maxntid 128, 1, 1`.
static bool read_bare_directive(Reader *reader, PtxStatements *list) {
    PtxStatement directive = begin(reader, PTX_DIRECTIVE);
    directive.opcode = take_text(reader);
    if (reader->token.kind == PTX_TOKEN_STRING || is_name(&reader->token) ||
        is_number(&reader->token)) {
        do {
            if (reader->token.kind != PTX_TOKEN_WORD && reader->token.kind != PTX_TOKEN_STRING)
                return expected(reader, "a value");
            PUSH(reader->arena, &directive.operands, take_text(reader));
        } while (take(reader, ","));
    }
    if (ptx_is(&directive, ".pragma") && !take(reader, ";"))
        return expected_after(reader, "';'");
    return finish(reader, &directive, list);
}

// Adds what the text says to the variable: attributes, then a name with any size or range.
static void describe_variable(Arena *arena, const char *text, PtxVariable *variable) {
    PtxLexer lexer = {.at = text};
    bool is_vector = false;
    PtxToken last = {.text = ""};
    for (PtxToken token; (token = ptx_lex(&lexer)).kind != PTX_TOKEN_END; last = token) {
        if (token.kind != PTX_TOKEN_WORD) {
            variable->is_array |= ptx_token_is(&token, "[");
            continue;
        }
        const char *word = arena_copy(arena, token.text, token.length);
        int64_t number = 0;
        variable->is_register |= strcmp(word, ".reg") == 0;
        variable->is_pointer |= strcmp(word, ".ptr") == 0;
        is_vector |= text_among(word, ".v2 .v4 .v8");
        if (is_dotted(&token) && ptx_type_bytes(word + 1) > 0 && !is_vector) {
            variable->bytes = ptx_type_bytes(word + 1);
            variable->is_float = word[1] == 'f';
        } else if (is_name(&token) && !variable->name) {
            variable->name = word;
        } else if (ptx_integer(word, &number) && number > 0 && number <= MAX_ELEMENTS) {
            if (ptx_token_is(&last, "<"))
                variable->range = number;
            if (ptx_token_is(&last, "[") && variable->bytes <= MAX_ELEMENTS)
                variable->bytes *= number;
        }
    }
}

static void declare(Arena *arena, const PtxStatement *directive, size_t index, PtxScope *scope) {
    PtxVariable common = {.statement = index, .scope = scope};
    describe_variable(arena, directive->opcode, &common);
    if (ptx_has(directive, "v2 v4 v8 align")) // what follows has a size that nobody asks for
        common.bytes = 0;
    for (size_t i = 0; i < directive->operands.count; i++) {
        PtxVariable *variable = arena_copy(arena, &common, sizeof common);
        describe_variable(arena, directive->operands.items[i], variable);
        if (variable->name)
            map_put(variable->range > 0 ? &scope->ranges : &scope->variables, variable->name,
                    strlen(variable->name), variable);
    }
}

static bool read_label(Reader *reader, PtxFunction *function, PtxScope *scope) {
    PtxStatement label = begin(reader, PTX_LABEL);
    const char *name = take_text(reader);
    advance(reader);
    if (map_get(&scope->labels, name, strlen(name)))
        return FAIL_AT(reader, label.line, "the label %s is defined twice", name);
    map_put(&scope->labels, name, strlen(name),
            arena_copy(reader->arena, &function->body.count, sizeof(size_t)));
    label.scope = scope;
    PUSH(reader->arena, &label.operands, name);
    return finish(reader, &label, &function->body);
}

static bool read_statement(Reader *reader, PtxFunction *function, PtxScope *scope) {
    PtxLexer ahead = reader->lexer;
    PtxToken next = ptx_lex(&ahead);
    if (is_name(&reader->token) && ptx_token_is(&next, ":"))
        return read_label(reader, function, scope);
    PtxStatement statement =
        begin(reader, is_dotted(&reader->token) ? PTX_DIRECTIVE : PTX_INSTRUCTION);
    statement.scope = scope;
    if (take(reader, "@")) {
        statement.negated = take(reader, "!");
        if (!is_name(&reader->token))
            return expected(reader, "a predicate");
        statement.guard = take_text(reader);
    }
    if (statement.kind == PTX_INSTRUCTION && !isalpha((unsigned char)reader->token.text[0]))
        return expected(reader, "an instruction");
    statement.opcode = read_opcode(reader);
    if (!read_operands(reader, &statement, ";"))
        return false;
    advance(reader);
    if (ptx_is(&statement, ".reg .param .local .shared .const .global"))
        declare(reader->arena, &statement, function->body.count, scope);
    return finish(reader, &statement, &function->body);
}

static bool find_label(Reader *reader, const PtxStatement *user, const char *name, size_t *index) {
    for (const PtxScope *scope = user->scope; scope; scope = scope->parent) {
        const size_t *found = map_get(&scope->labels, name, strlen(name));
        if (found) {
            *index = *found;
            return true;
        }
    }
    return FAIL_AT(reader, user->line, "there is no label %s in this scope", name);
}

// The last operand of `bra` is a label, and that of `brx.idx` is the label of a list of them.
static bool resolve_branch(Reader *reader, const PtxFunction *function, PtxStatement *branch) {
    size_t index = 0;
    if (branch->operands.count == 0)
        return FAIL_AT(reader, branch->line, "this branch has no label");
    if (!find_label(reader, branch, branch->operands.items[branch->operands.count - 1], &index))
        return false;
    if (ptx_is(branch, "bra")) {
        PUSH(reader->arena, &branch->targets, index);
        return true;
    }
    const PtxStatement *list = &function->body.items[index + 1];
    if (!ptx_is(list, ".branchtargets"))
        return FAIL_AT(reader, branch->line, "its label is not that of a .branchtargets");
    if (!count_statements(reader, list->operands.count, branch->line))
        return false;
    for (size_t i = 0; i < list->operands.count; i++) {
        if (!find_label(reader, list, list->operands.items[i], &index))
            return false;
        PUSH(reader->arena, &branch->targets, index);
    }
    return true;
}

// Reads from an opening brace to the one that closes it.
static bool read_scope(Reader *reader, PtxFunction *function, PtxScope *parent, size_t depth) {
    Arena *arena = reader->arena;
    PtxStatement opening = begin(reader, PTX_BRACE);
    if (depth == PTX_MAX_NESTING)
        return FAIL_AT(reader, opening.line, "scopes are nested more than %d deep",
                       PTX_MAX_NESTING);
    PtxScope *scope = NEW(arena, PtxScope);
    *scope = (PtxScope){parent, function->body.count, {arena}, {arena}, {arena}};
    opening.scope = scope;
    advance(reader);
    bool ok = finish(reader, &opening, &function->body);
    while (ok && !at(reader, "}")) {
        if (at(reader, ".entry .func .visible .section") ||
            (reader->token.kind == PTX_TOKEN_END && !reader->lexer.fault))
            return FAIL_AT(reader, opening.line, "this '{' is never closed");
        if (at(reader, "{"))
            ok = read_scope(reader, function, scope, depth + 1);
        else if (at(reader, ".loc .file"))
            skip_line_table(reader);
        else if (at(reader, ".target"))
            ok = read_bare_directive(reader, &reader->module->directives);
        else if (!take(reader, ";"))
            ok = read_statement(reader, function, scope);
    }
    PtxStatement closing = begin(reader, PTX_BRACE);
    closing.scope = scope;
    advance(reader);
    return ok && finish(reader, &closing, &function->body);
}

static bool read_parameters(Reader *reader, PtxFunction *function) {
    PtxStatement list = begin(reader, PTX_DIRECTIVE);
    if (!take(reader, "("))
        return true;
    if (!read_operands(reader, &list, ")") ||
        !count_statements(reader, list.operands.count, list.line))
        return false;
    advance(reader);
    for (size_t i = 0; i < list.operands.count; i++) {
        PtxVariable parameter = {0};
        describe_variable(reader->arena, list.operands.items[i], &parameter);
        if (!parameter.name)
            return FAIL_AT(reader, list.line, "parameter %zu of %s has no name", i, function->name);
        PUSH(reader->arena, &function->parameters, parameter);
    }
    return true;
}

static bool read_function(Reader *reader) {
    PtxModule *module = reader->module;
    PtxFunction function = {.is_entry = at(reader, ".entry")};
    advance(reader);
    while (take(reader, ".attribute") || at(reader, "(")) { // the second is what it returns
        if (!skip_brackets(reader))
            return false;
    }
    if (!is_name(&reader->token))
        return expected(reader, "the function's name");
    size_t line = reader->token.line;
    function.name = take_text(reader);
    if (!read_parameters(reader, &function))
        return false;
    while (is_dotted(&reader->token) && !at(reader, ".entry .func")) {
        if (!read_bare_directive(reader, &function.directives))
            return false;
    }
    if (take(reader, ";"))
        return true;
    if (!at(reader, "{"))
        return expected_after(reader, "'{' or ';'");
    if (ptx_function(module, function.name))
        return FAIL_AT(reader, line, "%s is defined twice", function.name);
    if (!read_scope(reader, &function, NULL, 0))
        return false;
    for (size_t i = 0; i < function.body.count; i++) {
        PtxStatement *statement = &function.body.items[i];
        if (ptx_is(statement, "bra brx") && !resolve_branch(reader, &function, statement))
            return false;
    }
    map_put(&module->indexes, function.name, strlen(function.name),
            arena_copy(reader->arena, &module->functions.count, sizeof(size_t)));
    PUSH(reader->arena, &module->functions, function);
    return true;
}

// A variable, or any other directive with a semicolon.
static bool read_declaration(Reader *reader) {
    PtxStatement directive = begin(reader, PTX_DIRECTIVE);
    directive.opcode = read_opcode(reader);
    if (at(reader, ".entry .func")) // that was its linkage
        return true;
    if (!read_operands(reader, &directive, "; = .entry .func .visible"))
        return false;
    bool has_values = at(reader, "=");
    for (Brackets open = {0}; open.depth > 0 || !at(reader, ";");) {
        if (at(reader, ".entry .func .visible") || !has_values)
            return expected_after(reader, "';'");
        if (!pass_token(reader, &open, "';'"))
            return false;
    }
    advance(reader);
    return finish(reader, &directive, &reader->module->directives);
}

static bool read_section(Reader *reader) {
    advance(reader);
    while (reader->token.kind == PTX_TOKEN_WORD)
        advance(reader);
    return at(reader, "{") ? skip_brackets(reader) : expected_after(reader, "'{'");
}

static bool read_heading(Reader *reader) {
    PtxModule *module = reader->module;
    if (!at(reader, ".version"))
        return expected(reader, "PTX, which starts with .version");
    if (!read_bare_directive(reader, &module->directives))
        return false;
    const PtxStatement *version = &module->directives.items[0];
    const char *number = version->operands.count == 1 ? version->operands.items[0] : "";
    char *end = NULL;
    unsigned long major = strtoul(number, &end, 10);
    unsigned long minor = *end == '.' ? strtoul(end + 1, &end, 10) : 100;
    if (*end != '\0' || major > 99 || minor > 99)
        return FAIL_AT(reader, version->line, "expected a version such as 8.7 after .version");
    module->version = (int)(100 * major + minor);
    if (!at(reader, ".target"))
        return expected(reader, ".target");
    if (!read_bare_directive(reader, &module->directives))
        return false;
    const PtxStatement *target = &module->directives.items[1];
    for (size_t i = 0; i < target->operands.count; i++) {
        const char *word = target->operands.items[i];
        if (!text_starts_with(word, "sm_") && !text_starts_with(word, "compute_"))
            continue;
        module->target = arena_printf(reader->arena, "sm%s", strchr(word, '_'));
        module->capability = (int)(strtoul(module->target + strlen("sm_"), NULL, 10) % 1000);
    }
    return module->target ||
           FAIL_AT(reader, target->line, "expected an architecture such as sm_80 after .target");
}

bool ptx_read(Arena *arena, const char *file, const char *text, PtxModule *module, Error *error) {
    *module = (PtxModule){.file = file, .text = text, .indexes = {arena}};
    if (strnlen(text, PTX_MAX_BYTES + 1) > PTX_MAX_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "%s: the PTX is larger than %d MiB", file,
                    PTX_MAX_BYTES >> 20);
    Reader state = {arena, module, error, {text, 1}, {.text = text, .line = 1}, .operand = {arena}};
    Reader *reader = &state;
    advance(reader);
    bool ok = read_heading(reader);
    while (ok && (reader->token.kind != PTX_TOKEN_END || reader->lexer.fault)) {
        if (at(reader, ".entry .func"))
            ok = read_function(reader);
        else if (at(reader, ".target .address_size"))
            ok = read_bare_directive(reader, &module->directives);
        else if (at(reader, ".loc .file"))
            skip_line_table(reader);
        else if (at(reader, ".section"))
            ok = read_section(reader);
        else if (is_dotted(&reader->token))
            ok = read_declaration(reader);
        else
            ok = take(reader, ";") || expected(reader, "a directive");
    }
    return ok;
}
