// What a compilation shows beyond its build, which is too bulky to keep for every candidate.
#pragma once

#include "compile/job/translation.h"

typedef struct {
    Strings command;    // the compiler's name and all of its options
    const char *ptx;    // that was assembled
    Translation before; // the passes; empty for Tile C++
} Transcript;

// Compiles the job again, in a child. STATUS_FAILED unless that gives the same `code`.
bool transcript_make(Arena *arena, const CompileJob *job, const Digest *code,
                     Transcript *transcript, Error *error);
