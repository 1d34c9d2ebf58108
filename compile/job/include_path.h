// Where a job's sources and headers are looked for.
#pragma once

#include "compile/job/job.h"

// Starts the path of a header that belongs to the toolkit.
#define TOOLKIT_MARK "<cuda>"

// The folders that are searched, in order and spelled like a SourceFile's path: the source's own
// (for names in quotes only), the job's includes, and the toolkit's.
Strings include_path(Arena *arena, const CompileJob *job);

// The same, and then the folders that the job's options add.
Strings include_path_with_options(Arena *arena, const CompileJob *job);

// What follows an option's short or long name, as in -IDIR or --include-path=DIR; NULL if it is
// another option.
const char *option_value(const char *option, const char *brief, const char *full);

// What follows `folder` in `path`; NULL if the path does not start with it.
const char *include_name(const char *folder, const char *path);

// A toolkit's path with the real folder in place of the mark; NULL if there are no toolkit headers.
// Any other path is returned as it is.
const char *include_unmark(Arena *arena, const char *path);
