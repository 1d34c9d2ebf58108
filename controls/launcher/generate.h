// The generated launcher: its header, its source and its cubins, and writing them to a folder.
//
// `apply` rebuilds the variants of one or more controls files, one for each model of GPU, and adds
// them to a Launcher. Generating then fills the templates launcher.h.in and launcher.c.in in
// memory.
//
// Little of the result is logic that is written here. The source has the text of kernels/runtime/
// pasted into it, which is the same code that launched the candidates when they were verified and
// timed. interface.c adds what follows from the operation, such as the struct of arguments.
// tables.c adds what follows from the controls: the cubins, the launch plans, and the
// router's tables. variant.c works out which numbers of SMs a variant is right for.
//
// python.c adds a module and a shared library. depfile.h lists the inputs for make, and write.c
// puts the files into their folder, after checking that it replaces nothing of the user's.
#pragma once

#include "controls/router.h"
#include "controls/staleness/staleness.h"

// A variant's code, and what choosing it takes.
typedef struct {
    Program program;
    int64_t least_sms; // as RoutedVariant has them
    int64_t most_sms;
    Expr cost;
} LauncherVariant;

// One for each of the controls' variants, from the same rebuilt.
const LauncherVariant *launcher_variants(Arena *arena, const Controls *controls,
                                         const RebuiltVariant *rebuilt);

// The controls of one GPU model, with their code.
typedef struct {
    const Controls *controls;
    const LauncherVariant *variants; // one for each of the controls'
} LauncherModel;

typedef struct {
    const char *name;           // a C identifier
    LIST(LauncherModel) models; // of one operation and distinct GPUs, in the order of their names
} Launcher;

// STATUS_BAD_INPUT if the controls do not fit with those that the launcher has.
bool launcher_add(Arena *arena, Launcher *launcher, LauncherModel model, Error *error);

typedef struct {
    const char *name; // without a folder
    Bytes content;
} GeneratedFile;

typedef struct {
    const char *name;
    GeneratedFile header;
    GeneratedFile source;
    LIST(GeneratedFile) cubins; // NAME.sm_90.CODE.cubin, one for each distinct code

    // Their names are NULL until launcher_add_python.
    GeneratedFile module;
    GeneratedFile library;
} Generated;

// The same launcher always gives the same bytes. They hold no paths.
Generated launcher_generate(Arena *arena, const Launcher *launcher);

// Adds NAME.py, and libNAME.so, which $CC compiles from the source. STATUS_MISSING if it cannot.
bool launcher_add_python(Arena *arena, const Launcher *launcher, Generated *generated,
                         Error *error);

// Whether the folder holds a module of this name from an earlier launcher_add_python.
bool generated_has_module(const char *name, const char *folder);

// Says whether generated_write is likely to succeed, and would replace no header, source, depfile,
// module or library that tunectl did not generate. STATUS_BAD_INPUT if not.
bool generated_check(const Generated *generated, const char *folder, const GeneratedFile *depfile,
                     Error *error);

// The same for a launcher with a Python module, before there are controls to generate it from.
bool generated_check_name(const char *name, const char *folder, Error *error);

// Fails, as STATUS_BAD_INPUT, because the file is the user's.
bool generated_refuse_foreign(const char *path, Error *error);

// Writes each file atomically, with `depfile` among them, but leaves one untouched that has its
// content already. Then removes the cubins that earlier launchers of this name left. Sets `changed`
// if it wrote a file, and otherwise leaves that as it is.
bool generated_write(const Generated *generated, const char *folder, const GeneratedFile *depfile,
                     bool *changed, Error *error);

// The same for one file.
bool generated_write_file(const char *folder, const GeneratedFile *file, bool *changed,
                          Error *error);
