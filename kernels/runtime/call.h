// A call: what a launch plan comes to on one shape. Plain data without host pointers.
#ifndef TC_CALL_H
#define TC_CALL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A launcher has only the plans of manifests for one operation, and so sets lower limits, which
// make its calls smaller.
#ifndef TC_MAX_ARGUMENTS
#define TC_MAX_ARGUMENTS 128 // of one launch
#define TC_MAX_MAPS 16       // of all launches together
#define TC_MAX_OPERANDS 16
#endif

enum {
    TC_MAX_LAUNCHES = 6,
    TC_MAX_BUFFERS = 8,
    TC_MAX_RANK = 5,
    TC_MAP_BYTES = 128,
    TC_MAP_ALIGN = 16, // of the memory that a tensor map describes
    TC_WORKSPACE_ALIGN = 256,

    // A region is an operand or a buffer. The buffers' numbers are stored in plans, and come after
    // those of the first operands. Any further operands follow the buffers.
    TC_FIRST_BUFFER = 8,
    TC_MAX_REGIONS =
        (TC_MAX_OPERANDS > TC_FIRST_BUFFER ? TC_MAX_OPERANDS : TC_FIRST_BUFFER) + TC_MAX_BUFFERS
};

static inline size_t tc_operand_region(size_t operand) {
    return operand < TC_FIRST_BUFFER ? operand : operand + TC_MAX_BUFFERS;
}

// TC_MAX_OPERANDS or more if the region is no operand.
static inline size_t tc_region_operand(size_t region) {
    if (region < TC_FIRST_BUFFER)
        return region;
    return region < TC_FIRST_BUFFER + TC_MAX_BUFFERS ? SIZE_MAX : region - TC_MAX_BUFFERS;
}

// A plan is a sequence of steps. Each is its kind, a count of words, and that many words of
// expressions, which give the values that are listed here. The kinds are stored: append only.
enum {
    TC_STEP_ALIGN,   // bytes
    TC_STEP_REQUIRE, // condition
    TC_STEP_BUFFER,  // bytes, and optionally the 32 bits to fill it with
    TC_STEP_CLEAR,   // bytes, type, operand
    TC_STEP_LAUNCH,  // grid x y z, block x y z, cluster x y z, shared bytes

    // The arguments of the launch before them.
    TC_STEP_POINTER, // region, and optionally an operand's own alignment
    TC_STEP_I32,     // value
    TC_STEP_U32,     // value; also the bits of a float
    TC_STEP_I64,     // value; also the bits of a double
    TC_STEP_U64,     // value; also a null pointer
    TC_STEP_BOOL,    // value
    TC_STEP_MAP,     // bytes, type, region, swizzle, promotion, rank, dims, box, optional strides
    TC_STEP_MAP_POINTER, // the same
    TC_STEP_U16,         // value: the bits of a 16-bit float
    TC_STEP_OVER_ROOT,   // the bits of a double x, and n: x / sqrt(n) as a float
    TC_STEP_STRUCT,      // how many of the next arguments are its members
    TC_STEP_HOOK,        // how many of the next arguments are the inputs that it is built from

    TC_STEP_DEPENDENT, // 1: every kernel waits for the one before it, and so may be started early
    TC_STEP_CARVEOUT,  // the percentage of shared memory that the launch before it prefers

    // Of captured launches.
    TC_STEP_START, // bytes: how far into its region the pointer or map before it begins
    TC_STEP_B8,    // the bits of an argument that is not to be taken for an integer
    TC_STEP_B32,
    TC_STEP_B64
};

// Where some values stand among those of their step.
enum {
    TC_LAUNCH_BLOCK = 3,
    TC_LAUNCH_CLUSTER = 6,
    TC_LAUNCH_SHARED = 9,
    TC_MAP_PROMOTION = 4
};

// Element types. The values are stored in plans: append only.
enum {
    TC_TYPE_BF16,
    TC_TYPE_F16,
    TC_TYPE_F32,
    TC_TYPE_E4M3,
    TC_TYPE_DRIVER = 16,  // plus a CUtensorMapDataType of whole bytes
    TC_TYPE_NAN_FILL = 32 // a bit beside that: what lies outside the tensor reads as NaN
};

typedef struct {
    uint64_t bits;  // what is passed, in the low bytes; for a pointer, set by tc_call_bind
    uint32_t kind;  // its step
    uint32_t index; // of the region or the map; for a struct or hook, the count of its members
    uint64_t start; // of a pointer, in bytes from the beginning of its region
} tc_argument;

typedef struct {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t cluster[3];
    uint32_t shared;
    uint32_t carveout; // one more than its percentage; 0 leaves it to the driver
    size_t argument_count;
    tc_argument arguments[TC_MAX_ARGUMENTS];
} tc_launch;

typedef struct {
    uint32_t region;
    uint32_t type;
    uint32_t rank;
    uint32_t swizzle;   // bytes
    uint32_t promotion; // bytes
    uint32_t box[TC_MAX_RANK];
    uint64_t start; // in bytes from the beginning of its region
    uint64_t dims[TC_MAX_RANK];
    uint64_t strides[TC_MAX_RANK];      // bytes; the first is the size of an element
    int64_t offset;                     // of its copy in the workspace; -1 if it is passed by value
    uint32_t encoded[TC_MAP_BYTES / 4]; // set by tc_call_bind
} tc_map;

typedef struct {
    uint32_t region;
    uint32_t pattern;
    int64_t bytes;
} tc_fill;

typedef struct {
    int64_t workspace_bytes;
    bool dependent;
    uint32_t align[TC_MAX_OPERANDS]; // that each operand needs; 0 if it is not used
    size_t buffer_count;
    int64_t buffer_offsets[TC_MAX_BUFFERS];
    size_t fill_count;
    tc_fill fills[TC_MAX_REGIONS];
    size_t map_count;
    tc_map maps[TC_MAX_MAPS];
    size_t launch_count;
    tc_launch launches[TC_MAX_LAUNCHES];

    // Set by tc_call_bind.
    uint64_t workspace;
    uint64_t addresses[TC_MAX_REGIONS];
} tc_call;

// The size in bytes of the argument that a step passes; 0 if it passes none.
static inline size_t tc_argument_size(int64_t kind) {
    switch (kind) {
    case TC_STEP_BOOL:
    case TC_STEP_B8:
        return 1;
    case TC_STEP_U16:
        return 2;
    case TC_STEP_OVER_ROOT:
    case TC_STEP_I32:
    case TC_STEP_U32:
    case TC_STEP_B32:
        return 4;
    case TC_STEP_POINTER:
    case TC_STEP_I64:
    case TC_STEP_U64:
    case TC_STEP_B64:
    case TC_STEP_MAP_POINTER:
        return 8;
    case TC_STEP_MAP:
        return TC_MAP_BYTES;
    default:
        return 0;
    }
}

// The bytes of an element of a tensor map; 0 if there is no such type.
static inline int64_t tc_type_size(int64_t type) {
    // From TC_TYPE_DRIVER on, in the order of CUtensorMapDataType.
    static const unsigned char sizes[] = {2, 2, 4, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                          0, 1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    uint64_t index = (uint64_t)type & ~(uint64_t)TC_TYPE_NAN_FILL;
    return index < sizeof sizes ? sizes[index] : 0;
}

// Where C puts a member of this size, in a struct that is filled up to `offset`.
static inline size_t tc_member_offset(size_t offset, size_t size) {
    return (offset + size - 1) / size * size;
}

// NULL if the pointers are aligned as the call needs, else the reason. `operands` is in the
// operation's order. Null pointers pass: which operands a shape needs is the caller's business.
static inline const char *tc_call_accepts(const tc_call *call, const uint64_t *operands,
                                          uint64_t workspace) {
    for (size_t i = 0; i < TC_MAX_OPERANDS; i++) {
        if (call->align[i] != 0 && (operands[i] & (call->align[i] - 1)) != 0)
            return "an operand is not aligned as the kernel needs";
    }
    if (call->workspace_bytes > 0 && workspace % TC_WORKSPACE_ALIGN != 0)
        return "the workspace is not aligned to 256 bytes";
    return NULL;
}

#endif
