#include "objectives/gemm_columns.h"

#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"

#define BIAS_NAMES "bias has_bias use_bias"
#define RESULT_TYPE_NAMES "outdtype out_dtype"

// No shape has scales or a library's packing of B. The others are the results of tuning.
#define IGNORED_NAMES                                                                              \
    "scaleAB bpreshuffle gfx cu_num libtype solidx soltimes splitK kernelId kernelName us "        \
    "err_ratio errRatio tflops bw"

GemmColumns gemm_columns_find(const CsvTable *table) {
    return (GemmColumns){csv_column_among(table, BIAS_NAMES),
                         csv_column_among(table, RESULT_TYPE_NAMES),
                         csv_column(table, GEMM.fields[GEMM_EPILOGUE].name)};
}

bool gemm_columns_knows(const GemmColumns *columns, const CsvTable *table, int column) {
    return column == columns->bias || column == columns->result_type ||
           text_among_any_case(table->header.cells[column], IGNORED_NAMES);
}

// A default epilogue stays if it agrees with the cell. The row's own has to.
static bool apply_bias(const char *cell, bool own_epilogue, FieldValues *epilogues, Error *error) {
    static const int64_t PLAIN[] = {[false] = EPILOGUE_NONE, [true] = EPILOGUE_BIAS};
    bool bias = text_among_any_case(cell, "true yes on 1");
    if (!bias && !text_among_any_case(cell, "false no off 0 none"))
        return FAIL(error, STATUS_BAD_INPUT, "expected true or false, not '%s'", cell);
    bool agrees = epilogues->count > 0;
    for (size_t i = 0; i < epilogues->count; i++)
        agrees = agrees && (epilogues->items[i] != EPILOGUE_NONE) == bias;
    if (agrees)
        return true;
    *epilogues = (FieldValues){&PLAIN[bias], 1};
    return !own_epilogue ||
           FAIL(error, STATUS_BAD_INPUT, "'%s' contradicts the row's epilogue; correct one", cell);
}

static bool apply_result_type(const char *cell, FieldValues *dtypes, Error *error) {
    static const int64_t PAIRS[] = {PAIR_BF16_F32, PAIR_F16_F32};
    int64_t result = 0;
    if (!field_parse(&ELEMENT_TYPE, cell, &result, error))
        return false;
    if (dtypes->count != 1)
        return FAIL(error, STATUS_BAD_INPUT, "needs one dtype for the inputs; add that column");
    int64_t dtype = dtypes->items[0];
    if (dtype_result(dtype) == result)
        return true;
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
        if (dtype_input(PAIRS[i]) == dtype && dtype_result(PAIRS[i]) == result) {
            *dtypes = (FieldValues){&PAIRS[i], 1};
            return true;
        }
    }
    return FAIL(error, STATUS_BAD_INPUT,
                "a product in %s gives %s, not %s; correct the types, or remove the row",
                DTYPE_CHOICES[dtype].name, DTYPE_CHOICES[dtype_result(dtype)].name,
                DTYPE_CHOICES[result].name);
}

static bool is_filled(const CsvRow *row, int column) {
    return column >= 0 && *row->cells[column] != '\0';
}

static bool fail_in(const CsvTable *table, int column, Error *error) {
    error_prefix(error, "%s: ", table->header.cells[column]);
    return false;
}

bool gemm_columns_apply(const GemmColumns *columns, const CsvTable *table, const CsvRow *row,
                        Pattern *pattern, Error *error) {
    if (is_filled(row, columns->bias) &&
        !apply_bias(row->cells[columns->bias], is_filled(row, columns->epilogue),
                    &pattern->fields[GEMM_EPILOGUE], error))
        return fail_in(table, columns->bias, error);
    return !is_filled(row, columns->result_type) ||
           apply_result_type(row->cells[columns->result_type], &pattern->fields[GEMM_DTYPE],
                             error) ||
           fail_in(table, columns->result_type, error);
}
