// What integer instructions give, where some of their operands are known.
#pragma once

#include "compile/ptx/module.h"

typedef struct {
    bool known;
    uint64_t bits; // 0 or 1 for a predicate
} PtxNumber;

// An instruction's opcode, taken apart.
typedef struct {
    int kind;        // 0 if its result is never known
    int64_t bytes;   // of its sources
    int64_t result;  // and the bytes of that
    bool is_signed;  // its sources
    bool extends;    // the sign of its result, into a wider register
    bool is_logical; // it works on predicates
    unsigned orders; // of a comparison: those of its sources for which it holds
} PtxArithmetic;

enum {
    PTX_MOST_SOURCES = 3
};

PtxArithmetic ptx_arithmetic(const PtxStatement *statement);

// `sources` are the operands after the first. A product with 0 is known whatever the other factor.
PtxNumber ptx_arithmetic_apply(const PtxArithmetic *arithmetic,
                               const PtxNumber sources[PTX_MOST_SOURCES]);
