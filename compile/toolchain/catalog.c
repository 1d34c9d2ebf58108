#include "compile/toolchain/catalog.h"

#include "base/file.h"
#include "base/map.h"
#include "base/process/program.h"
#include "compile/toolchain/log.h"
#include "compile/toolchain/recorded.h"
#include "compile/toolchain/search_paths.h"
#include "kernels/capture.h"

#include <stdlib.h>
#include <string.h>

static Arena lasting;
static Map identities = {.arena = &lasting}; // by tool and path
static Map lists = {.arena = &lasting};      // by tool and search path
static CompilerAnswers answers;

static bool identify_program(Tool tool, const char *path, Compiler *compiler, Error *error) {
    Text said = {.arena = &lasting};
    program_run("/", (const char *const[]){path, "--version", NULL}, &said);
    const char *helper = path_join(&lasting, path_folder(&lasting, path), "ptxas");
    if (tool == TOOL_TILEIRAS && file_exists(helper)) // it runs that, so the id must cover it
        program_run("/", (const char *const[]){helper, "--version", NULL}, &said);
    Digest id = digest_of(text_string(&said), said.size);
    *compiler = (Compiler){TOOL_NAMES[tool], log_version(&lasting, text_string(&said)),
                           arena_strdup(&lasting, id.hex), path};
    return (compiler->version && strstr(said.data, TOOL_NAMES[tool])) ||
           FAIL(error, STATUS_MISSING, "%s does not answer --version as %s does", path,
                TOOL_NAMES[tool]);
}

static bool identify(Tool tool, const char *file, Compiler *compiler, Error *error) {
    Arena scratch = {0};
    const char *key = arena_printf(&scratch, "%d%s", tool, file);
    const Compiler *known = map_get(&identities, key, strlen(key));
    bool ok = true;
    if (known) {
        *compiler = *known;
    } else {
        const char *path = arena_strdup(&lasting, file);
        ok = tool == TOOL_NVRTC ? compiler_identify_library(&lasting, path, compiler, error)
                                : identify_program(tool, path, compiler, error);
        if (ok)
            map_put(&identities, key, strlen(key),
                    arena_copy(&lasting, compiler, sizeof *compiler));
    }
    arena_free(&scratch);
    return ok;
}

Compilers catalog_list(Tool tool) {
    Arena scratch = {0};
    const char *places = getenv("TUNECTL_COMPILERS");
    const char *key = arena_printf(&scratch, "%d%s", tool, places ? places : "");
    Compilers *list = map_get(&lists, key, strlen(key));
    if (!list) {
        list = NEW(&lasting, Compilers);
        Strings files = search_paths_files(&scratch, tool);
        for (size_t i = 0; i < files.count; i++) {
            Compiler compiler;
            Error broken = {0};
            if (identify(tool, files.items[i], &compiler, &broken))
                PUSH(&lasting, list, compiler);
            error_clear(&broken);
        }
        map_put(&lists, key, strlen(key), list);
    }
    arena_free(&scratch);
    return *list;
}

const char *catalog_path_of(Tool tool, const Compiler *recorded) {
    Compilers list = catalog_list(tool);
    for (size_t i = 0; i < list.count; i++) {
        if (text_same(list.items[i].id, recorded->id))
            return list.items[i].path;
    }
    return NULL;
}

static bool answer(const char *question, const Compiler *found, Compiler *compiler) {
    *compiler = *found;
    for (size_t i = 0; i < answers.count; i++) {
        CompilerAnswer *known = &answers.items[i];
        if (strcmp(known->question, question) == 0 &&
            strcmp(known->compiler.name, found->name) == 0) {
            known->compiler = *found;
            return true;
        }
    }
    PUSH(&lasting, &answers, (CompilerAnswer){arena_strdup(&lasting, question), *found});
    return true;
}

CompilerAnswers catalog_answers(void) {
    return answers;
}

static bool has_version(const Compiler *compiler, const char *version) {
    size_t length = strlen(version);
    return strncmp(compiler->version, version, length) == 0 &&
           (compiler->version[length] == '\0' || compiler->version[length] == '.');
}

// `version` may be NULL. Gives NULL if there is none.
static const Compiler *newest(const Compilers *list, const char *version) {
    const Compiler *best = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const Compiler *other = &list->items[i];
        if ((!version || has_version(other, version)) &&
            (!best || strverscmp(other->version, best->version) > 0))
            best = other;
    }
    return best;
}

static void refuse(Tool tool, const char *version, const char *qualifier, Error *error) {
    Arena scratch = {0};
    Compilers list = catalog_list(tool);
    Text others = {.arena = &scratch};
    for (size_t i = 0; i < list.count; i++) {
        const char *other = list.items[i].version;
        size_t first = 0;
        while (strcmp(list.items[first].version, other) != 0)
            first++;
        if (first == i) // a version may be installed twice
            text_printf(&others, "%s%s", i == 0 ? ", only " : " and ", other);
    }
    error_set(error, STATUS_MISSING,
              "cannot find %s %s%s%s. Run `%s`, or add its folder to TUNECTL_COMPILERS",
              TOOL_NAMES[tool], version, qualifier, text_string(&others),
              search_paths_install_command(&scratch, tool, version));
    arena_free(&scratch);
}

bool catalog_newest(Tool tool, int release, Compiler *compiler, Error *error) {
    if (recorded_in_use())
        return recorded_compiler(TOOL_NAMES[tool], "newest", compiler, error);
    Compilers list = catalog_list(tool);
    const Compiler *found = newest(&list, NULL);
    if (found && compiler_release(found) >= release)
        return answer("newest", found, compiler);
    refuse(tool, arena_printf(&lasting, "%d.%d", release / 100, release % 100), " or later", error);
    return false;
}

bool catalog_find(Tool tool, const char *version, Compiler *compiler, Error *error) {
    if (!version && tool == TOOL_TILEIRAS)
        return catalog_newest(tool, RELEASE_OF_TILE, compiler, error);
    const char *question = version ? version : "";
    if (recorded_in_use())
        return recorded_compiler(TOOL_NAMES[tool], question, compiler, error);
    Compilers list = catalog_list(tool);
    const Compiler *found = version ? newest(&list, version) : list.items;
    if (found)
        return answer(question, found, compiler);
    refuse(tool, version ? version : "13", version ? "" : " or any other", error);
    return false;
}

bool catalog_resolve(const CompilerSpec *spec, Compiler *compiler, Error *error) {
    if (!spec->path || recorded_in_use())
        return catalog_find(spec->tool, spec->text, compiler, error);
    Arena scratch = {0};
    const char *path = path_absolute(&scratch, spec->path);
    bool is_folder = file_exists(path_join(&scratch, path, "./"));
    const char *file = is_folder ? search_paths_under(&scratch, spec->tool, path) : path;
    Compiler found;
    bool ok = file && file_exists(file);
    if (!ok)
        error_set(error, STATUS_MISSING,
                  "there is no %s at %s. Correct the path, or give a version and run a command "
                  "like `%s`",
                  TOOL_NAMES[spec->tool], spec->path,
                  search_paths_install_command(&scratch, spec->tool, "13"));
    ok = ok && identify(spec->tool, file, &found, error) && answer(spec->text, &found, compiler);
    arena_free(&scratch);
    return ok;
}

// A folder with tileiras may hold its NVRTC too.
static bool may_hold(const CompilerSpec *spec, Tool tool) {
    Arena scratch = {0};
    bool may =
        spec->path && (spec->tool == tool || (spec->tool == TOOL_TILEIRAS &&
                                              file_exists(path_join(&scratch, spec->path, "./"))));
    arena_free(&scratch);
    return may;
}

static bool find_at(const CompilerSpec *spec, const char *version, Compiler *compiler) {
    Compiler found;
    Error absent = {0};
    bool fits = catalog_resolve(spec, &found, &absent) && has_version(&found, version);
    error_clear(&absent);
    return fits && answer(version, &found, compiler);
}

bool catalog_find_for(const Kernel *kernel, Tool tool, const char *version, Compiler *compiler,
                      Error *error) {
    for (size_t i = 0; version && i < kernel->compiler_list.compilers.count; i++) {
        CompilerSpec spec = kernel->compiler_list.compilers.items[i];
        if (!may_hold(&spec, tool))
            continue;
        spec.tool = tool;
        if (find_at(&spec, version, compiler))
            return true;
    }
    const char *tritons = kernel->captured ? kernel->captured->code->ptxas_path : NULL;
    return (version && tritons && tool == TOOL_PTXAS &&
            find_at(&(CompilerSpec){tool, tritons, tritons}, version, compiler)) ||
           catalog_find(tool, version, compiler, error);
}

Tool catalog_assembler(Language language) {
    return language == LANGUAGE_TILE ? TOOL_TILEIRAS : TOOL_PTXAS;
}

const char *catalog_release_text(Arena *arena, const Compiler *compiler) {
    int release = compiler_release(compiler);
    return arena_printf(arena, "%d.%d", release / 100, release % 100);
}
