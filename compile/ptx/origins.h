// What an entry does with its arguments: where it loads them, and which one each address is from.
#pragma once

#include "compile/ptx/access.h"
#include "kernels/candidate/launch_traits.h"

// Its parameter is PTX_NOWHERE if it is not known.
typedef ArgumentPlace PtxPlace;

// One element of an ld.param. It is certain to come from this place.
typedef struct {
    size_t statement;
    const char *target; // the register
    PtxPlace place;
    const char *type; // of the load: "u32"
    bool is_pointer;  // it is marked as one, or is used as an address
} PtxArgumentLoad;

typedef struct {
    size_t statement;
    PtxAccess access;
    PtxPlace place; // the pointer that the address is an offset from, or the tensor map
} PtxOperandAccess;

typedef struct {
    LIST(PtxArgumentLoad) loads; // without those whose place is worked out at run time
    LIST(PtxOperandAccess) accesses;
} PtxOrigins;

// An address has no place if it may come from several pointers, or from memory or a call. Accesses
// in callees are left out.
PtxOrigins ptx_origins(Arena *arena, const PtxFunction *entry);

bool ptx_same_place(PtxPlace a, PtxPlace b);
