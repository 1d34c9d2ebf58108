// Runs the scripts of tests/python/ with $PYTHON, or else python3.
#pragma once

const char *python_interpreter(void);

// Skips the test unless there is an interpreter that has the module.
void python_require(const char *module);

// The script must succeed. It finds modules, and libraries first, in the current folder.
// `argument` may be NULL.
void python_run(const char *script, const char *argument);

// Searches on the GPU with so many trials, and writes the module to the current folder.
void python_tune(const char *objective, const char *trials);

// Has `program`, which is tunectl or its double, tune a small model into the current folder. Then
// runs patched_model.py with `argument`.
void python_patch_model(const char *program, const char *argument);
