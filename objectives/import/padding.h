// The sizes to which a server pads a step, so that it can replay a CUDA graph.
#pragma once

#include "kernels/operation.h"

enum {
    PADDING_MAX_SIZES = 1024,
    PADDING_MAX_SIZE = 65536,
};

// Ascending and distinct. Empty if nothing is padded.
typedef LIST(int64_t) Padding;

// Sizes in any order, between commas or spaces, and perhaps in brackets as Python prints them.
// "8..32:8" stands for 8, 16, 24 and 32. Only a short range may leave out its step of 1. Errors are
// STATUS_BAD_INPUT, without a place.
bool padding_parse(Arena *arena, const char *text, Padding *padding, Error *error);

// 0 if there are no sizes.
int64_t padding_largest(const Padding *padding);

// The next of the sizes; `size` itself if it is past the largest.
int64_t padding_round(const Padding *padding, int64_t size);

// The size that counts a step's tokens: GEMM's m, the experts' tokens, or the batch of attention
// that decodes. -1 for prefill, which is not padded.
int padding_field(const Operation *op, const Shape *shape);

// Rounds that size up, and returns its field. -1, with the shape unchanged, if it has no such size,
// if that is past the largest, or if the result would be invalid.
int padding_apply(const Padding *padding, const Operation *op, Shape *shape);
