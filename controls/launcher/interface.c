#include "controls/launcher/parts.h"

#include <ctype.h>
#include <inttypes.h>

typedef struct {
    Arena *arena;
    const Launcher *launcher;
    Text choices;
    Text members;
    Text reads;
} Writer;

static const char *upper_case(Arena *arena, const char *name) {
    char *copy = arena_strdup(arena, name);
    for (char *c = copy; *c != '\0'; c++)
        *c = isalnum((unsigned char)*c) ? (char)toupper((unsigned char)*c) : '_';
    return copy;
}

static const char *constant(const Writer *writer, const Field *field, size_t choice) {
    return upper_case(writer->arena, arena_printf(writer->arena, "%s_%s_%s", writer->launcher->name,
                                                  field->name, field->choices[choice].name));
}

// The value that the field has in every tuned shape; -1 if it has several.
static int64_t only_value(const Launcher *launcher, size_t field) {
    int64_t only = launcher->models.items[0].controls->workload.shapes.items[0].shape.field[field];
    for (size_t i = 0; i < launcher->models.count; i++) {
        const Workload *workload = &launcher->models.items[i].controls->workload;
        for (size_t j = 0; j < workload->shapes.count; j++) {
            if (workload->shapes.items[j].shape.field[field] != only)
                return -1;
        }
    }
    return only;
}

static void write_enum(Writer *writer, const Field *field) {
    text_printf(&writer->choices, "typedef enum {\n");
    for (size_t i = 0; i < field->choice_count; i++)
        text_printf(&writer->choices, "    %s = %" PRId64 ",\n", constant(writer, field, i),
                    field->numbers ? field->numbers[i] : (int64_t)i + 1);
    text_printf(&writer->choices, "} %s_%s;\n\n", writer->launcher->name, field->name);
}

// The member is an int, so that `causal = true` and `page_size = 16` mean what they say.
static void write_number(Writer *writer, const Field *field, size_t index) {
    write_enum(writer, field);
    Text numbers = {.arena = writer->arena};
    for (size_t i = 0; i < field->choice_count; i++) {
        text_separate(&numbers, ", ");
        text_printf(&numbers, "%" PRId64, field->numbers[i]);
    }
    text_printf(&writer->members, "    int %s; // one of %s\n", field->name, text_string(&numbers));
    text_printf(&writer->reads, "    static const int64_t %s_numbers[] = {%s};\n", field->name,
                text_string(&numbers));
    text_printf(&writer->reads, "    tc_request_number(request, %zu, args.%s, %s_numbers, %zu);\n",
                index, field->name, field->name, field->choice_count);
}

static void write_choice(Writer *writer, const Field *field, size_t index) {
    const char *name = writer->launcher->name;
    write_enum(writer, field);
    int64_t only = only_value(writer->launcher, index);
    text_printf(&writer->members, "    %s_%s %s; // ", name, field->name, field->name);
    if (only < 0)
        text_printf(&writer->members, "required, since several were tuned\n");
    else
        text_printf(&writer->members, "0 means %s\n", constant(writer, field, (size_t)only));
    text_printf(&writer->reads, "    tc_request_choice(request, %zu, args.%s, %" PRId64 ", %zu);\n",
                index, field->name, only + 1, field->choice_count);
}

static void write_size(Writer *writer, const Operation *op, size_t index) {
    const Field *field = &op->fields[index];
    const char *fallback =
        field->required ? "0" : arena_printf(writer->arena, "%" PRId64, field->fallback);
    text_printf(&writer->members, "    int64_t %s;", field->name);
    if (field->summary)
        text_printf(&writer->members, " // %s", field->summary);
    else if (!field->required)
        text_printf(&writer->members, " // 0 means %s", field->follows ? field->follows : fallback);
    if (field->divides)
        text_printf(&writer->members, "%s must divide %s", field->required ? " //" : ";",
                    field->divides);
    text_printf(&writer->members, "\n");

    if (field->follows)
        fallback =
            arena_printf(writer->arena, "request->fields[%d]", operation_field(op, field->follows));
    if (field->may_be_zero)
        text_printf(&writer->reads, "    tc_request_count(request, %zu, args.%s);\n", index,
                    field->name);
    else
        text_printf(&writer->reads, "    tc_request_size(request, %zu, args.%s, %s);\n", index,
                    field->name, fallback);
    if (field->divides)
        text_printf(&writer->reads, "    tc_request_divisor(request, %zu, %d);\n", index,
                    operation_field(op, field->divides));
}

static void write_argument(Writer *writer, const Field *field, size_t index) {
    bool real = field->kind == FIELD_REAL;
    text_printf(&writer->members, "    %s %s; // %s\n", real ? "float" : "int64_t", field->name,
                field->summary);
    text_printf(&writer->reads, "    tc_request_%s(request, %zu, args.%s);\n",
                real ? "real" : "integer", index, field->name);
}

static void write_operand(Writer *writer, const Operand *operand, size_t index) {
    text_printf(&writer->members, "    %svoid *%s; // %s\n", operand->output ? "" : "const ",
                operand->member, operand->summary);
    text_printf(&writer->reads, "    request->pointers.operands[%zu] = (uintptr_t)args.%s;\n",
                index, operand->member);
}

InterfaceParts generate_interface(Arena *arena, const Launcher *launcher) {
    const Operation *op = launcher->models.items[0].controls->workload.op;
    Writer writer = {arena, launcher, {.arena = arena}, {.arena = arena}, {.arena = arena}};
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].numbers)
            write_number(&writer, &op->fields[i], i);
        else if (op->fields[i].choices)
            write_choice(&writer, &op->fields[i], i);
        else if (op->fields[i].kind == FIELD_SIZE)
            write_size(&writer, op, i);
        else if (op->fields[i].kind != FIELD_TRAFFIC)
            write_argument(&writer, &op->fields[i], i);
    }
    for (size_t i = 0; i < op->operand_count; i++)
        write_operand(&writer, &op->operands[i], i);
    return (InterfaceParts){upper_case(arena, launcher->name), text_string(&writer.choices),
                            text_string(&writer.members), text_string(&writer.reads)};
}
