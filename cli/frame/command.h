// A command and its options. Parsing and --help are made from these tables.
//
// cli/ is the only folder that prints or decides the exit code. Each command defines one Command,
// in a file or a folder of its own in cli/, and has a row in cli/commands.def.
// main.c finds the command, parses its arguments by its table of options, and calls its `run` with
// an arena that lasts until the program ends. If that fails, main.c prints the error and exits with
// its status.
//
// This folder is the frame that all commands share. manual.h makes the man page and the bash
// completion from the same tables as --help. output.h prints errors, warnings and JSON, and table.h
// tables. gpu_option.h and precompiled_option.h carry out options that several commands have.
// user_program.h runs a user's program for `capture` and `run`.
//
// Above it, print/ has the text that several commands print, and html/ has the page of `report`.
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    const char *name;  // "budget" for --budget
    const char *value; // its placeholder in help, or NULL for a switch
    const char *help;
    char letter; // of the short form, or 0
    bool required;
    bool repeats;
} Option;

typedef struct Args Args;

typedef struct {
    const char *name;
    const char *summary;
    const char *operands; // "OBJECTIVE", "CONTROLS..."
    size_t least_operands;
    size_t most_operands;
    size_t program_operand; // if not 0, this one, counted from 1, is a program and ends the options
    const Option *options;  // --json and --help are added to these
    size_t option_count;
    const char *example;

    // On failure the error's status is the exit code, and its message is printed. A command that
    // has already reported the result sets only the status.
    bool (*run)(Arena *arena, const Args *args, Error *error);
} Command;

struct Args {
    const Command *command;
    Strings operands;
    Strings *values; // for each of the command's options
    bool json;
    bool help;
};

// `words` follow the command's name. Errors are STATUS_BAD_INPUT.
bool args_parse(Arena *arena, const Command *command, char *const *words, size_t count, Args *args,
                Error *error);

// The same, for a command that takes the steps of another.
bool args_parse_words(Arena *arena, const Command *command, const Strings *words, Args *args,
                      Error *error);

// Appends "--name=value" or "--name" for each option that was given and is among `names`, which
// spaces separate.
void args_forward(Arena *arena, const Args *args, const char *names, Strings *words);

// `name` must be one of the command's options.
const Strings *args_all(const Args *args, const char *name);
const char *args_string(const Args *args, const char *name); // NULL if it was not given
bool args_given(const Args *args, const char *name);

// These leave the value as it is if the option was not given.
bool args_integer(const Args *args, const char *name, int64_t least, int64_t most, int64_t *value,
                  Error *error);
bool args_duration(const Args *args, const char *name, double *seconds, Error *error);

// The command's own options, and then those that all commands have.
size_t option_count(const Command *command);
const Option *option_at(const Command *command, size_t index);

// "tunectl apply CONTROLS... -o DIR [OPTIONS]"
const char *command_usage(Arena *arena, const Command *command);

void command_print_help(const Command *command);
