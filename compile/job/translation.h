// What the front end of a compilation leaves for its assembler. It is kept under a key of its own,
// so that a job which differs only in its passes, its ptxas or ptxas's options runs only ptxas.
//
// A translation is stored as a Build whose `cubin` holds it, so that it has its sources and goes
// through the cache as other builds do.
#pragma once

#include "compile/job/build.h"
#include "compile/job/job.h"

// The `summary` of such a build.
#define TRANSLATION_SUMMARY "PTX"

typedef struct {
    const char *ptx;
    Strings symbols; // of the entries
    Bytes hook;      // its compiled image; may be empty
} Translation;

Bytes translation_pack(Arena *arena, const Translation *translation);

// False if the bytes are damaged.
bool translation_unpack(Arena *arena, Bytes packed, Translation *translation);

// What to store of a build that has a `translation`.
Build translation_as_build(const Build *build);

// Gives a build that was assembled from the stored translation its sources.
void translation_pass_on(const Build *stored, Build *build);

// Like job_key, for the job's front end alone.
Digest translation_key(const CompileJob *job, const Compiler *compiler);

// Whether the job can start from a translation: it has a ptxas of its own.
bool translation_serves(const CompileJob *job);
