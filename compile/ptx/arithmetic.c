#include "compile/ptx/arithmetic.h"

#include "kernels/candidate/launch_traits.h"

#include <string.h>

enum {
    UNKNOWN,
    COPY,
    ADD,
    SUBTRACT,
    MULTIPLY,
    MULTIPLY_HIGH,
    MULTIPLY_ADD,
    DIVIDE,
    REMAINDER,
    LEFT,
    RIGHT,
    FIELD,
    AND,
    OR,
    XOR,
    NOT,
    NEGATE,
    ABSOLUTE,
    LEAST,
    MOST,
    SELECT,
    COMPARE,
};

static const struct {
    const char *stems;
    size_t sources;
} KINDS[] = {
    [COPY] = {"mov cvta.to.global cvta.global cvt", 1},
    [ADD] = {"add", 2},
    [SUBTRACT] = {"sub", 2},
    [MULTIPLY] = {"mul.lo mul.wide", 2},
    [MULTIPLY_HIGH] = {"mul.hi", 2},
    [MULTIPLY_ADD] = {"mad.lo mad.wide", 3},
    [DIVIDE] = {"div", 2},
    [REMAINDER] = {"rem", 2},
    [LEFT] = {"shl", 2},
    [RIGHT] = {"shr", 2},
    [FIELD] = {"bfe", 3},
    [AND] = {"and", 2},
    [OR] = {"or", 2},
    [XOR] = {"xor", 2},
    [NOT] = {"not", 1},
    [NEGATE] = {"neg", 1},
    [ABSOLUTE] = {"abs", 1},
    [LEAST] = {"min", 2},
    [MOST] = {"max", 2},
    [SELECT] = {"selp", 3},
    [COMPARE] = {"setp", 2},
};

enum {
    BELOW = 1,
    EQUAL = 2,
    ABOVE = 4
};

static const PtxNumber NOT_KNOWN = {0};

static bool is_integer(const char *type) {
    return *type != 'f' && ptx_type_bytes(type) > 0 && ptx_type_bytes(type) <= 8;
}

// A conversion names the type of its result and then that of its source.
static bool read_conversion(const char *opcode, PtxArithmetic *arithmetic) {
    char type[sizeof "u64"] = "";
    const char *first = opcode + strlen("cvt.");
    size_t length = strcspn(first, ".");
    if (length < sizeof type)
        memcpy(type, first, length);
    arithmetic->result = ptx_type_bytes(type);
    arithmetic->extends = *type == 's';
    return is_integer(type);
}

PtxArithmetic ptx_arithmetic(const PtxStatement *statement) {
    const char *dot = strrchr(statement->opcode, '.');
    const char *type = dot ? dot + 1 : "";
    PtxArithmetic found = {.is_signed = *type == 's', .is_logical = strcmp(type, "pred") == 0};
    found.bytes = found.is_logical ? 1 : ptx_type_bytes(type);
    found.result = found.bytes * (ptx_has(statement, "wide") ? 2 : 1);
    if (!(found.is_logical || is_integer(type)) || ptx_has(statement, "sat relu") ||
        (ptx_is(statement, "cvt") && !read_conversion(statement->opcode, &found)) ||
        found.result > 8)
        return (PtxArithmetic){UNKNOWN};
    for (int kind = COPY; kind <= COMPARE; kind++) {
        if (ptx_is(statement, KINDS[kind].stems) &&
            statement->operands.count == KINDS[kind].sources + 1)
            found.kind = kind;
    }
    found.orders = (ptx_has(statement, "lt le lo ls ne") ? BELOW : 0) |
                   (ptx_has(statement, "eq le ls ge hs") ? EQUAL : 0) |
                   (ptx_has(statement, "gt ge hi hs ne") ? ABOVE : 0);
    return found;
}

static uint64_t extend(uint64_t bits, int64_t bytes, bool is_signed) {
    return (uint64_t)argument_extend((int64_t)bits, bytes, is_signed);
}

static unsigned order(uint64_t a, uint64_t b, bool is_signed) {
    if (a == b)
        return EQUAL;
    return (is_signed ? (int64_t)a < (int64_t)b : a < b) ? BELOW : ABOVE;
}

static uint64_t shift_right(uint64_t bits, uint64_t count, bool is_signed) {
    uint64_t fill = is_signed && (int64_t)bits < 0 ? UINT64_MAX : 0;
    return count < 64 ? ((bits ^ fill) >> count) ^ fill : fill;
}

static uint64_t high_product(uint64_t a, uint64_t b, int64_t bytes, bool is_signed) {
    if (bytes < 8)
        return a * b >> (8 * bytes);
    uint64_t middle = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    uint64_t other = (uint32_t)a * (b >> 32) + (uint32_t)middle;
    uint64_t high = (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
    return is_signed ? high - (a >> 63) * b - (b >> 63) * a : high;
}

static uint64_t quotient(uint64_t a, uint64_t b, bool is_signed) {
    if (!is_signed)
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t field(uint64_t bits, uint8_t start, uint8_t length, bool is_signed) {
    uint64_t rest = shift_right(bits, start, is_signed);
    if (length == 0 || length >= 64)
        return length == 0 ? 0 : rest;
    return shift_right(rest << (64 - length), 64U - length, is_signed);
}

static uint64_t compute(const PtxArithmetic *how, const PtxNumber *sources) {
    bool is_signed = how->is_signed;
    uint64_t a = extend(sources[0].bits, how->bytes, is_signed);
    uint64_t b = extend(sources[1].bits, how->bytes, is_signed);
    uint32_t count = (uint32_t)sources[1].bits;
    switch (how->kind) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case MULTIPLY_HIGH:
        return high_product(a, b, how->bytes, is_signed);
    case MULTIPLY_ADD:
        return a * b + sources[2].bits;
    case DIVIDE:
        return b == 0 ? 0 : quotient(a, b, is_signed);
    case REMAINDER:
        return b == 0 ? 0 : a - quotient(a, b, is_signed) * b;
    case LEFT:
        return count < 64 ? a << count : 0;
    case RIGHT:
        return shift_right(a, count, is_signed);
    case FIELD:
        return field(a, (uint8_t)count, (uint8_t)sources[2].bits, is_signed);
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case NOT:
        return ~a;
    case NEGATE:
        return -a;
    case ABSOLUTE:
        return (int64_t)a < 0 ? -a : a;
    case LEAST:
        return order(a, b, is_signed) == BELOW ? a : b;
    case MOST:
        return order(a, b, is_signed) == ABOVE ? a : b;
    case COMPARE:
        return (order(a, b, is_signed) & how->orders) != 0;
    default:
        return a;
    }
}

static bool either_is(const PtxNumber *sources, uint64_t bits) {
    return (sources[0].known && sources[0].bits == bits) ||
           (sources[1].known && sources[1].bits == bits);
}

// Whether the result is that of compute(), whatever the sources that are not known may be.
static bool is_settled(const PtxArithmetic *how, const PtxNumber *sources) {
    int kind = how->kind;
    if (kind == UNKNOWN || ((kind == DIVIDE || kind == REMAINDER) && sources[1].bits == 0))
        return false;
    bool absorbed = kind == OR ? how->is_logical && either_is(sources, 1)
                               : (kind == MULTIPLY || kind == MULTIPLY_ADD || kind == AND) &&
                                     either_is(sources, 0);
    for (size_t i = absorbed ? 2 : 0; i < KINDS[kind].sources; i++) {
        if (!sources[i].known)
            return false;
    }
    return true;
}

PtxNumber ptx_arithmetic_apply(const PtxArithmetic *arithmetic,
                               const PtxNumber sources[PTX_MOST_SOURCES]) {
    if (arithmetic->kind == SELECT)
        return sources[2].known ? sources[sources[2].bits == 0] : NOT_KNOWN;
    if (!is_settled(arithmetic, sources))
        return NOT_KNOWN;
    uint64_t bits = extend(compute(arithmetic, sources), arithmetic->result, arithmetic->extends);
    return (PtxNumber){true, arithmetic->is_logical ? bits & 1 : bits};
}
