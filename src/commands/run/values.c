#include "commands/run/values.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_ELEMENTS = 16, FIRST_ITEMS = 4 };

static bool is_numeric(hn_dtype dtype)
{
    return hn_dtype_is_float(dtype) || hn_dtype_is_integer(dtype) || dtype == HN_BOOL;
}

/* A NUL would end the text, so it is spelled as other bytes are that JSON cannot hold. */
static const char *element_text(hn_arena *scratch, const hn_tensor *tensor, size_t index)
{
    if (tensor->dtype == HN_UINT64)
        return hn_format(scratch, "%llu", (unsigned long long)hn_tensor_int(tensor, index));
    if (tensor->dtype != HN_STRING)
        return hn_format(scratch, "%lld", (long long)hn_tensor_int(tensor, index));
    hn_text text = {.arena = scratch};
    hn_bytes string = tensor->strings[index];
    for (size_t i = 0; i < string.size; i++) {
        if (string.data[i])
            hn_text_append(&text, string.data + i, 1);
        else
            hn_text_add(&text, "\\x00");
    }
    return hn_text_string(&text);
}

/* What JSON has no number for becomes a string. */
static void put_element(hn_arena *scratch, json_t *parent, const char *key, const hn_tensor *tensor,
                        size_t index)
{
    hn_dtype dtype = tensor->dtype;
    if (hn_dtype_is_float(dtype)) {
        double real = hn_tensor_double(tensor, index);
        if (isfinite(real))
            hn_put_real(parent, key, real);
        else
            hn_put_string(parent, key, isnan(real) ? "nan" : real > 0 ? "inf" : "-inf");
    } else if (dtype == HN_STRING || (dtype == HN_UINT64 && hn_tensor_int(tensor, index) < 0)) {
        hn_put_string(parent, key, element_text(scratch, tensor, index));
    } else if (dtype == HN_BOOL) {
        hn_put_bool(parent, key, hn_tensor_int(tensor, index) != 0);
    } else if (hn_dtype_is_integer(dtype)) {
        hn_put_int(parent, key, hn_tensor_int(tensor, index));
    } else {
        hn_put_string(parent, key, NULL);
    }
}

static void put_nested(hn_arena *scratch, json_t *parent, const char *key, const hn_tensor *tensor,
                       int axis, size_t *next)
{
    if (axis == tensor->rank) {
        put_element(scratch, parent, key, tensor, (*next)++);
        return;
    }
    json_t *list = hn_put_array(parent, key);
    for (int64_t i = 0; i < tensor->dims[axis]; i++)
        put_nested(scratch, list, NULL, tensor, axis + 1, next);
}

static void put_entries(hn_arena *scratch, json_t *object, const hn_datum *map, size_t most)
{
    for (size_t i = 0; i < map->keys->count && i < most; i++)
        put_element(scratch, object, element_text(scratch, map->keys, i), map->tensor, i);
}

/* In the form that a .json file of inputs has. */
static void put_value(hn_arena *scratch, json_t *parent, const char *key, const hn_datum *datum)
{
    if (datum->kind == HN_TYPE_TENSOR) {
        put_nested(scratch, parent, key, datum->tensor, 0, &(size_t){0});
    } else if (datum->kind == HN_TYPE_MAP) {
        put_entries(scratch, hn_put_object(parent, key), datum, SIZE_MAX);
    } else if (datum->kind == HN_TYPE_SEQUENCE) {
        json_t *list = hn_put_array(parent, key);
        for (size_t i = 0; i < datum->count; i++)
            put_value(scratch, list, NULL, &datum->items[i]);
    } else {
        hn_put_string(parent, key, NULL);
    }
}

static void put_statistics(json_t *object, const hn_tensor *tensor)
{
    double least = INFINITY, most = -INFINITY, sum = 0, chunk[512];
    size_t finite = 0;
    for (size_t first = 0; first < tensor->count; first += HN_COUNT(chunk)) {
        size_t left = tensor->count - first,
               count = left < HN_COUNT(chunk) ? left : HN_COUNT(chunk);
        hn_tensor_read_doubles(tensor, first, count, chunk);
        for (size_t i = 0; i < count; i++) {
            if (!isfinite(chunk[i]))
                continue;
            least = chunk[i] < least ? chunk[i] : least;
            most = chunk[i] > most ? chunk[i] : most;
            sum += chunk[i];
            finite++;
        }
    }
    hn_put_real(object, "min", least);
    hn_put_real(object, "max", most);
    hn_put_real(object, "mean", finite ? sum / (double)finite : NAN);
    hn_put_int(object, "not_finite", (int64_t)(tensor->count - finite));
}

static void put_tensor(hn_arena *scratch, json_t *object, const hn_tensor *tensor)
{
    hn_put_string(object, "dtype", hn_dtype_name(tensor->dtype));
    json_t *shape = hn_put_array(object, "shape");
    for (int i = 0; i < tensor->rank; i++)
        hn_put_int(shape, NULL, tensor->dims[i]);
    hn_put_int(object, "count", (int64_t)tensor->count);
    if (is_numeric(tensor->dtype))
        put_statistics(object, tensor);
    json_t *first = hn_put_array(object, "first");
    for (size_t i = 0; i < tensor->count && i < FIRST_ELEMENTS; i++)
        put_element(scratch, first, NULL, tensor, i);
}

void hn_put_datum(hn_arena *scratch, json_t *object, const hn_datum *datum, bool whole)
{
    static const char *const kinds[] = {[HN_TYPE_TENSOR] = "tensor",
                                        [HN_TYPE_SEQUENCE] = "sequence",
                                        [HN_TYPE_MAP] = "map",
                                        [HN_TYPE_OPTIONAL] = "none"};
    hn_put_string(object, "kind", kinds[datum->kind]);
    hn_put_string(object, "type", hn_datum_describe(scratch, datum));
    if (datum->kind == HN_TYPE_TENSOR) {
        put_tensor(scratch, object, datum->tensor);
    } else if (datum->kind == HN_TYPE_MAP) {
        hn_put_string(object, "dtype", hn_dtype_name(datum->tensor->dtype));
        hn_put_int(object, "count", (int64_t)datum->keys->count);
        put_entries(scratch, hn_put_object(object, "first"), datum, FIRST_ELEMENTS);
    } else if (datum->kind == HN_TYPE_SEQUENCE) {
        hn_put_int(object, "count", (int64_t)datum->count);
        json_t *first = hn_put_array(object, "first");
        for (size_t i = 0; i < datum->count && i < FIRST_ITEMS; i++)
            hn_put_datum(scratch, hn_put_object(first, NULL), &datum->items[i], false);
    }
    if (whole)
        put_value(scratch, object, "value", datum);
}

typedef struct {
    double score;
    size_t index;
} scored;

/* NaN comes last, and of equal scores the first class first. */
static int by_score(const void *a, const void *b)
{
    const scored *x = a, *y = b;
    if (x->score > y->score || x->score < y->score)
        return x->score > y->score ? -1 : 1;
    if (!isnan(x->score) != !isnan(y->score))
        return isnan(x->score) ? 1 : -1;
    return x->index < y->index ? -1 : x->index > y->index;
}

/* Either side may have a "background" class in front that the other lacks. */
static bool names_suit(hn_strings names, size_t classes)
{
    const size_t many = 10;
    if (names.count == 0 || names.count == classes)
        return true;
    return names.count + 1 == classes ? classes > many
                                      : names.count == classes + 1 && names.items[0] &&
                                            hn_contains_nocase(names.items[0], "background");
}

static const char *name_of(hn_strings names, size_t classes, int64_t number)
{
    int64_t at = number + (int64_t)names.count - (int64_t)classes;
    if (names.count && number == 0 && at < 0)
        return "background";
    return at >= 0 && (size_t)at < names.count ? names.items[at] : NULL;
}

static void put_class(hn_arena *scratch, json_t *entry, const hn_datum *row, size_t classes,
                      size_t index, hn_strings names)
{
    bool is_named = row->keys && row->keys->dtype == HN_STRING;
    int64_t number = row->keys && !is_named ? hn_tensor_int(row->keys, index) : (int64_t)index;
    hn_put_int(entry, "class", number);
    hn_put_string(entry, "label",
                  is_named ? element_text(scratch, row->keys, index)
                           : name_of(names, row->keys ? names.count : classes, number));
}

/* Scores that are not probabilities already are taken for logits. */
static void put_row(json_t *list, const hn_datum *datum, size_t first, size_t classes,
                    const hn_ranking *ranking)
{
    hn_arena *scratch = hn_arena_new();
    scored *all = HN_ARRAY(scratch, scored, classes);
    for (size_t i = 0; i < classes; i++)
        all[i] = (scored){hn_tensor_double(datum->tensor, first + i), i};
    qsort(all, classes, sizeof *all, by_score);
    double sum = 0, softened = 0;
    for (size_t i = 0; i < classes; i++) {
        sum += all[i].score;
        softened += exp(all[i].score - all[0].score);
    }
    bool is_share = all[classes - 1].score >= 0 && fabs(sum - 1) < 0.02;
    bool is_real = hn_dtype_is_float(datum->tensor->dtype);
    for (size_t i = 0; i < classes && i < ranking->count; i++) {
        json_t *entry = hn_put_object(list, NULL);
        double chance = is_share ? all[i].score : exp(all[i].score - all[0].score) / softened;
        put_class(scratch, entry, datum, classes, all[i].index, ranking->names);
        hn_put_real(entry, "score", all[i].score);
        hn_put_real(entry, "probability", is_real ? chance : NAN);
    }
    hn_arena_free(scratch);
}

/* Along the last axis longer than 1, so that [N,1000,1,1] counts. 0 if it holds no scores. */
static size_t count_classes(const hn_datum *datum, const hn_ranking *ranking)
{
    const hn_tensor *tensor = datum->tensor;
    if (!tensor || !tensor->count ||
        !(hn_dtype_is_float(tensor->dtype) || tensor->dtype == HN_UINT8 ||
          tensor->dtype == HN_INT8))
        return 0;
    int axis = tensor->rank - 1;
    while (axis > 1 && tensor->dims[axis] == 1)
        axis--;
    size_t classes = axis < 0 ? 0 : (size_t)tensor->dims[axis];
    bool fits =
        datum->keys || (names_suit(ranking->names, classes) && (ranking->any_shape || axis <= 1));
    return classes > 1 && fits ? classes : 0;
}

size_t hn_put_top(json_t *object, const hn_datum *datum, const hn_ranking *ranking)
{
    bool is_list = datum->kind == HN_TYPE_SEQUENCE;
    json_t *top = NULL;
    size_t ranked = 0;
    for (size_t i = 0; i < (is_list ? datum->count : 1); i++) {
        const hn_datum *part = is_list ? &datum->items[i] : datum;
        size_t classes = count_classes(part, ranking);
        for (size_t first = 0; classes && first < part->tensor->count; first += classes) {
            ranked = classes;
            top = top ? top : hn_put_array(object, "top");
            put_row(hn_put_array(top, NULL), part, first, classes, ranking);
        }
    }
    return ranked;
}
