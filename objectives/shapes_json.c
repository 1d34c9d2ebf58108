#include "objectives/shapes_json.h"

#include "kernels/shape.h"

#include <string.h>

static cJSON *field_to_json(const Field *field, int64_t value) {
    if (field->kind == FIELD_REAL)
        return cJSON_CreateNumber(field_real(value));
    if (!field->choices)
        return cJSON_CreateNumber((double)value);
    const char *name = field->choices[value].name;
    if (strcmp(name, "true") == 0)
        return cJSON_CreateTrue();
    if (strcmp(name, "false") == 0)
        return cJSON_CreateFalse();
    return field->numbers ? cJSON_CreateNumber((double)field->numbers[value])
                          : cJSON_CreateString(name);
}

cJSON *shape_to_json(const Operation *op, const Shape *shape) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        cJSON_AddItemToObject(object, field->name, field_to_json(field, shape->field[i]));
    }
    return object;
}

cJSON *entry_to_json(const Operation *op, const WeightedShape *entry) {
    cJSON *object = shape_to_json(op, &entry->shape);
    if (!entry_is_band(entry))
        return object;
    cJSON *from = cJSON_AddObjectToObject(object, "from");
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].varies)
            cJSON_AddNumberToObject(from, op->fields[i].name, (double)entry->from.field[i]);
    }
    return object;
}

cJSON *workload_shapes_json(const Workload *workload) {
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const WeightedShape *entry = &workload->shapes.items[i];
        cJSON *object = entry_to_json(workload->op, entry);
        cJSON_AddNumberToObject(object, "weight", entry->weight);
        cJSON_AddItemToArray(list, object);
    }
    return list;
}
