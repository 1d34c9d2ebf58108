// The closing report of `tunectl capture`.
#pragma once

#include "objectives/capturing/folder.h"

// On stderr, since stdout is the program's.
void capture_print(const CaptureFolder *folder, const CaptureSummary *summary);

void capture_print_json(const CaptureFolder *folder, const CaptureSummary *summary);
