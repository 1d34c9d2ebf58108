// Captures of the kernels in tests/gpu/captured.cu, written as `tunectl capture` would write them.
#pragma once

// What `gather` does. Each way is one of its configurations, whose setting is WAY.
typedef enum {
    WAY_RIGHT,
    WAY_ROUNDED, // by 0.001%
    WAY_INEXACT, // by 1%
    WAY_IDLE,    // which the snapshot alone cannot show, since it holds the right result
    WAY_BESIDE,
    WAY_INTO_INPUT,
    WAY_MISCOUNTED,
    WAY_NOT_A_NUMBER,
    WAY_COUNT,
} Way;

// Skips the test if there is no ptxas. Writes traffic/ with one launch for each of the `kernels`,
// which spaces separate: gather, tally, jitter and chase. Further names are bulky for a tally in
// 16 MiB, chaos for a jitter of 90%, and idle for one of no elements. `keys` join the objective.
void capture_project_write(const char *arch, const char *kernels, const char *keys);

#define CAPTURED_OBJECTIVE "traffic/objective.yaml"
#define CAPTURED_LAUNCHES "traffic/capture.json"
