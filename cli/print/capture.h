// The closing report of `tunectl capture`.
#pragma once

#include "objectives/capturing/folder.h"

// On stderr, since stdout is the program's. `failed` is whether that ended with an error or a
// signal.
void capture_print(const CaptureFolder *folder, const CaptureSummary *summary, bool failed);

void capture_print_json(const CaptureFolder *folder, const CaptureSummary *summary);
