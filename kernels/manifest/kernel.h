// A kernel as its manifest describes it. Built-in kernels have manifests like any other.
//
// This folder turns a manifest's YAML into a Kernel, in three steps:
//
//   1. extends.c lays the file over the manifests that it extends, which gives one YAML tree.
//   2. reader.c reads the tree's keys, and calls the read_*.c files for the larger ones. Parameters
//      come first, then the names in `table` and `derived`, then all that may use those names.
//   3. digest.c takes two digests of the result. A new `space` makes controls stale. A new `recipe`
//      only has their variants rebuilt, and they stay fresh if code and launches are the same.
//
// expr_parse.c compiles each expression to postfix words, in which derived names are written out.
// So giving a name to a constant or to a part of an expression changes no digest, and neither does
// moving lines into a base. The generated launcher evaluates the same words, with kernels/runtime/.
//
// What the rest of the program needs is in Kernel. The expressions, conditions and launch steps are
// in Rules (rules.h), which kernels/candidate/ applies to one choice of the parameters. Whatever
// can fail later keeps its Node, so that the message can name the file and the line.
#pragma once

#include "base/formats/yaml.h"
#include "base/hash.h"
#include "kernels/device.h"
#include "kernels/manifest/compiler_list.h"
#include "kernels/operation.h"

enum {
    MAX_PARAMS = 24,
    MAX_LAUNCHES = 6,
    MAX_ARGUMENTS = 48, // of a manifest's launch; launcher.c.in has this limit and the next
    MAX_MAPS = 8,
    DEPENDENT_LAUNCH_ARCH = 90 // the first that has programmatic dependent launch
};

typedef struct {
    const char *name;
    const int64_t *values; // ascending and distinct
    size_t count;
    int64_t fallback; // its default, unless an expression of the shape gives a listed value
    bool runtime;     // used only by the launch, so its values share one cubin
} Param;

// A row of the manifest's `flags`, as written. compile/toolchain/flags.h knows what the names mean.
typedef struct {
    const char *name;
    Strings values;
    const Node *node; // for messages
} FlagRow;

// Which compiler builds a kernel. Unless that is fixed, a search finds out and controls record it.
typedef struct {
    bool nvcc;           // else NVRTC
    bool fixed;          // by the manifest
    const char *reason;  // NVRTC's error, if that led to nvcc
    const char *advice;  // the way out, if NVRTC failed and nvcc could not be tried
    const char *version; // of tileiras, or of ptxas for PTX and for passes; NULL for the default
} Toolchain;

// The manifest's `passes`. compile/pass_axes.h knows what the names mean.
typedef struct {
    bool limited;     // else a search may try every pass
    Strings names;    // of those that it may try
    const Node *node; // for messages
    size_t launch;    // that they rewrite, from 0
} PassLimits;

typedef struct Kernel {
    const char *name;     // distinct within one list of kernels
    const char *path;     // of the manifest: usable from the current folder, or an embedded path
    Strings files;        // that path, and then those of the manifests that it extends
    const Node *document; // the YAML of all of them, merged; for messages
    bool builtin;
    bool stand_in; // a built-in for the shapes that the others leave; see
                   // kernels/candidate/eligible.h
    const Operation *op;
    Language language;
    const char *source; // relative to the manifest's folder, like the includes; see kernel_source
    Strings includes;
    Strings options;     // compiler options that every candidate gets
    const char *prelude; // C++ that comes before the source; may be NULL
    const char *hook;    // the source of host code that builds an argument; may be NULL
    const char *ptxas;   // for PTX, the version of the default assembler; may be NULL
    Toolchain *toolchain;
    CompilerList compiler_list; // what serves its language, of its objective's
    Param params[MAX_PARAMS];
    size_t param_count;
    bool has_flags; // `flags` replaces the default set, even when it is empty
    LIST(FlagRow) flags;
    uint32_t constants; // a bit for each size that may be compiled in; see
                        // kernels/candidate/fixed_sizes.h
    Strings triggers;   // the places that `dependent_launch` names; see
                        // kernels/candidate/source_flags.h, also for the switches
    Strings switches;
    PassLimits passes;
    bool has_tolerance; // the manifest's own, which replaces the operation's
    Tolerance tolerance;
    const struct CapturedLaunch *captured; // if it has no manifest; see captured.h
    bool relaxed; // flags may round a captured kernel's own configuration within the tolerance

    // Fingerprints that ignore comments, order and spelling.
    Digest space;  // what is searched: forms, params, default, conditions, flags and the like
    Digest recipe; // how a candidate is built and launched, apart from the text of its sources

    const struct Rules *rules; // expressions, forms and launches; private to kernels/
} Kernel;

typedef LIST(const Kernel *) Kernels;

// Reads a manifest and its bases. Errors are STATUS_BAD_INPUT with file, line, key and fix.
bool kernel_read(Arena *arena, const char *path, Kernel **kernel, Error *error);
bool kernel_read_embedded(Arena *arena, const char *path, Kernel **kernel, Error *error);

// Appends what `name` stands for: "builtin" (every built-in of the operation), one built-in's name,
// or a manifest's path as seen from `folder`. A kernel that is in the list already is skipped;
// one whose name is taken gets _2, _3 and so on after it.
bool kernel_resolve(Arena *arena, const Operation *op, const char *name, const char *folder,
                    Kernels *kernels, Error *error);

// Where an edit of the manifest may be, for messages: "k.yaml", or "k.yaml or base.yaml".
const char *kernel_files_text(Arena *arena, const Kernel *kernel);

// A bit for each parameter that `requires` reads.
uint32_t kernel_required_params(const Kernel *kernel);

// A copy that is also to be built with these compilers, which its `space` then covers.
const Kernel *kernel_with_compiler_list(Arena *arena, const Kernel *kernel,
                                        const CompilerList *compiler_list);

// The kernel's `source`, with any names in braces filled in.
const char *kernel_source(Arena *arena, const Kernel *kernel, const int64_t *params,
                          const Shape *form);

// Whether the value is among the parameter's.
bool param_lists(const Param *param, int64_t value);

// The index of a parameter; -1 if there is none.
int kernel_param(const Kernel *kernel, const char *name);

// Whether the kernel is for this architecture and for the shape's form (dtype, layout, ...).
// If not, `why` says so as STATUS_BAD_INPUT; it may be NULL.
bool kernel_takes(const Kernel *kernel, const Device *device, const Shape *shape, Error *why);
