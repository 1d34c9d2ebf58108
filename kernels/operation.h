// An operation (GEMM, attention): its shape fields, operands, cost and accuracy.
//
// An Operation is all that the rest of the program knows of what a kernel computes. Its fields say
// what a shape consists of, and a Shape is one value for each (shape.h reads and prints them). Its
// functions give a shape's operands, its cost, and the data and tolerance that results are checked
// with. So the search, the worker and the controls serve every operation alike.
//
// Each operation has a folder, such as gemm/, with its definition, its reference kernel and
// its built-in kernels, and a row in operations.c. The .cuh files here are shared by those kernels.
// capture.h makes an operation of the launches that a program was seen to make.
// dtype.h has the types of elements, device.h describes a GPU, peak.h has the published rates of
// GPUs, and outcome.h names the ways in which a trial can end.
//
// manifest/ reads a kernel's YAML into a Kernel. candidate/ chooses its parameters and makes a
// launch plan, and runtime/ carries such a plan out, both in the worker and in generated launchers.
#pragma once

#include "base/text.h"
#include "kernels/dtype.h"

#include <stdint.h>

// What a field is that has no choices. Only a size has a say in which variant a call gets. The
// others are zero unless they are given, which stands for what their summary says.
typedef enum {
    FIELD_SIZE,    // a positive integer
    FIELD_INTEGER, // an argument such as a stride
    FIELD_REAL,    // an argument that is the bits of an f32, and not negative
    FIELD_TRAFFIC, // an integer that describes the data to tune on, and that callers do not give
} FieldKind;

// A number of some kind, or a choice, which is an index into `choices`.
typedef struct {
    const char *name;
    const Choice *choices; // NULL for a number
    size_t choice_count;
    bool required;
    int64_t fallback;    // when it is not required and not given
    const char *follows; // if not NULL, the earlier field whose value replaces `fallback`
    const char *divides; // if not NULL, the earlier size that must be a multiple of this one
    // If not NULL, what each choice is in expressions, in JSON and to a launcher's caller.
    const int64_t *numbers;
    bool varies; // a size that follows the traffic, and so may be a range; MAX_VARYING at most
    FieldKind kind;
    bool may_be_zero;    // in a call, which then has nothing to do
    bool unlimited;      // its fallback sets no limit, and may be written as "none"
    const char *summary; // for the generated struct; may be NULL for a size or a choice
} Field;

// What follows the name in a field that is false or true.
extern const Choice BOOLEAN_CHOICES[2];
extern const int64_t BOOLEAN_NUMBERS[2];
#define BOOLEAN_FIELD BOOLEAN_CHOICES, 2, .numbers = BOOLEAN_NUMBERS

// For reading the name of one type, where a pair has no meaning.
extern const Field ELEMENT_TYPE;

enum {
    MAX_FIELDS = 32,
    MAX_VARYING = 3,
    MAX_OPERANDS = 16,
    MAX_RAGGED = 12
};

// Values in the order of the operation's fields. The rest are zero, so shapes compare as bytes.
typedef struct {
    int64_t field[MAX_FIELDS];
} Shape;

typedef struct {
    const char *name;   // in manifests
    const char *member; // in the generated struct
    const char *summary;
    bool output;
    bool optional; // a caller may leave it null. A kernel takes all of these or none
    int64_t align; // in bytes, in place of the manifest's; 0 if that holds
} Operand;

// An array, with any gaps that its strides leave. No elements means that this shape does not use
// the operand.
typedef struct {
    Dtype dtype;
    int64_t elements;
    bool pool;   // a caller's may have another size, or it has strides: no bound holds for a tensor
                 // map
    bool needed; // an optional operand may not be null in this shape
} Extent;

// The data that a result is checked on.
typedef enum {
    DATA_NORMAL, // standard normal
    DATA_SHARP,  // what shows this operation's small mistakes best; for GEMM, {-1, 0, 1}
    DATA_COUNT,
    DATA_TIMED = DATA_COUNT, // not checked: what a call is timed on
} DataKind;

// The random values of an input.
typedef struct {
    double scale;  // of standard normal ones
    bool ternary;  // from {-1, 0, 1} instead
    bool fixed;    // not random: every f32 element is `scale`
    double spread; // if not 0, they are `scale` x 2^(`spread` x v), for v in {-1, 0, 1} or [-1, 1]
} Filling;

// What of an input is not just random values. Either pointer may be NULL.
typedef struct {
    const int32_t *indices; // all the elements of an operand of DTYPE_I32
    const bool *unused;     // for each row, whether no result may depend on it: it is then NaN
    int64_t row_elements;
} Arrangement;

// An element passes if |result - reference| <= relative * |reference| + absolute.
typedef struct {
    double relative;
    double absolute;
} Tolerance;

typedef struct {
    const char *name;
    const Field *fields;
    size_t field_count;
    const Operand *operands; // the first output is the result, and any others are side results
    size_t operand_count;
    const char *reference;  // embedded manifest of the plain kernel, whose outputs are always f32
    const char *sharp_data; // what messages call DATA_SHARP
    const char *vendor;     // the library that is the baseline; NULL if there is none

    // Refuses fields that do not fit together, or sizes whose bytes overflow, as STATUS_BAD_INPUT.
    bool (*validate)(const Shape *shape, Error *error);
    Extent (*extent)(const Shape *shape, size_t operand);
    double (*flops)(const Shape *shape);
    double (*bytes)(const Shape *shape); // that a call must move; NULL if it is all its operands'
    Tolerance (*tolerance)(const Shape *shape, DataKind data);
    Filling (*filling)(const Shape *shape, size_t operand, DataKind data);

    // Sets what applies in `operands`, which start as zeros. NULL if there are no indices.
    void (*arrange)(Arena *arena, const Shape *shape, DataKind data, uint64_t seed,
                    Arrangement operands[MAX_OPERANDS]);

    // Of every output but the first.
    Tolerance side_tolerance;

    // The typical size of an output element, on the kind of data where that is largest.
    double (*magnitude)(const Shape *shape);

    // Small, awkward relatives of `shape` to check a winner on. Returns how many.
    size_t (*ragged)(const Shape *shape, Shape relatives[MAX_RAGGED]);

    // Whether inputs that are the first elements of those of `whole` give the first elements of its
    // output. May be NULL.
    bool (*is_prefix)(const Shape *shape, const Shape *whole);

    // NULL unless it is a capture, which has no reference kernel and no functions for data.
    const struct Capture *capture;
} Operation;

// Ends with NULL.
extern const Operation *const OPERATIONS[];

// In any letter case. STATUS_BAD_INPUT, with a suggestion, if there is none.
bool operation_find(const char *name, const Operation **op, Error *error);

// The same for what tunectl wrote itself, which may also name CAPTURE.
bool operation_find_stored(const char *name, const Operation **op, Error *error);

// Whether their shapes compare. All captures count as one operation.
bool operation_same(const Operation *a, const Operation *b);

// The index of a field, in any letter case; -1 if there is none.
int operation_field(const Operation *op, const char *name);

// The index of the first operand that is written.
size_t operation_output(const Operation *op);

// A bit for each optional operand that the shape has and can do without.
uint32_t operation_optional(const Operation *op, const Shape *shape);
