// A tiny user project in the test's folder: a kernel that compiles quickly, and controls for it.
#pragma once

#include "controls/controls.h"

// Writes, under `folder`:
//   objective.yaml    `tiny`: f32 nt GEMMs with n=64, k=32 and m=1, 16, 512 (weights 100, 10, 1)
//   kernel/tiny.yaml  `tiny_gemm`: TILE (8, 16, 32), UNROLL (1, 4) and the run-time SPARE (0, 1)
//   kernel/tiny.cu    a right and slow GEMM, which includes
//   kernel/tiny.cuh
void project_write(const char *folder);

// Has tiny.cu, of a project in the current folder, wait for its predecessor in a dependent form.
void project_add_wait(void);

// Writes controls for an objective whose first kernel has tiny_gemm's parameters, and returns them.
// Shapes with m <= 16 get "TILE=8 UNROLL=1 SPARE=0"; the others "TILE=16 UNROLL=4 SPARE=0" with
// maxrregcount=32. The hashes come from real compilations for an H100; the times are made up.
Controls project_tune(const char *objective, const char *controls);

// The same, but every shape gets "TILE=8 UNROLL=1 SPARE=0" with these flags, and if it then needs a
// twin, the same parameters without flags.
Controls project_tune_with(const char *objective, const char *controls, const char *flags);

// Both: the project, and `folder`/controls.json.
Controls project_make(const char *folder);
