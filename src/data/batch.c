#include "data/batch.h"

#include "data/formats/npy.h"
#include "data/inputs.h"
#include "tensor/layout.h"

/* An axis of one input. */
typedef struct place {
    const char *input;
    int axis;
    int64_t size;     /* in the sample */
    const char *name; /* or NULL */
    bool fixed;
} place;

typedef HN_VEC(place) places;

static bool says_batch(const char *name)
{
    return name && hn_contains_nocase(name, "batch");
}

/* Every axis of every tensor that the model needs. */
static places axes_of(hn_arena *arena, hn_model_inputs inputs, const hn_record *sample)
{
    places all = {0};
    for (size_t i = 0; i < inputs.count; i++) {
        const hn_model_input *input = &inputs.items[i];
        const hn_tensor *tensor = hn_record_tensor(sample, input->name);
        hn_shape shape = hn_type_leaf(input->type)->shape;
        for (int axis = 0; tensor && axis < tensor->rank; axis++) {
            bool declared = shape.ranked && axis < shape.rank;
            HN_PUSH(arena, all,
                    (place){input->name, axis, tensor->dims[axis],
                            declared ? hn_dim_name(shape.dims[axis]) : NULL,
                            declared && hn_dim_is_fixed(shape.dims[axis])});
        }
    }
    return all;
}

/* An axis whose name says so; else the first axis of an input, where that may vary; else one that
 * is fixed. That of a vector comes after that of an input of higher rank. */
static const place *find_batch(places all)
{
    const place *best = NULL;
    int best_score = 0;
    for (size_t i = 0; i < all.count; i++) {
        const place *p = &all.items[i];
        bool has_more = i + 1 < all.count && all.items[i + 1].axis > 0;
        int score = says_batch(p->name) ? 4 : p->axis > 0 ? 0 : 2 * !p->fixed + has_more;
        if (score > best_score) {
            best = p;
            best_score = score;
        }
    }
    return best;
}

/* Exporters often give each input's first axis no name, or a made-up one of its own. */
static bool follows(const place *p, const place *batch)
{
    if (p->fixed || p->size != batch->size)
        return false;
    if (says_batch(p->name) || (p->name && batch->name && hn_streq(p->name, batch->name)))
        return true;
    return p->axis == 0 && batch->axis == 0 && !(p->name && says_batch(batch->name));
}

int64_t hn_batch_size_of(const hn_model *model, const hn_record *inputs)
{
    hn_arena *scratch = hn_arena_new();
    const place *batch =
        find_batch(axes_of(scratch, hn_model_inputs_of(scratch, model, NULL), inputs));
    int64_t size = batch ? batch->size : 0;
    hn_arena_free(scratch);
    return size;
}

bool hn_batch_is_single(const hn_model_inputs *inputs, const hn_record *sample)
{
    hn_arena *scratch = hn_arena_new();
    const place *batch = find_batch(axes_of(scratch, *inputs, sample));
    bool is_single = batch && batch->fixed && batch->size == 1;
    hn_arena_free(scratch);
    return is_single;
}

static bool same_shapes(const hn_record *a, const hn_record *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const hn_datum *x = &a->items[i].datum;
        const hn_tensor *y = hn_record_tensor(b, a->items[i].name);
        if (x->kind == HN_TYPE_TENSOR && (!y || !hn_tensor_same_shape(x->tensor, y)))
            return false;
    }
    return true;
}

typedef HN_VEC(hn_record) records;

/* Up to `wanted` samples that are shaped like the first. */
static hone_status read_alike(hn_arena *arena, hn_samples *samples, size_t wanted, records *found,
                              hone_error *err)
{
    for (size_t i = 1; i < hn_samples_count(samples) && found->count < wanted; i++) {
        hn_record next;
        HN_TRY(hn_samples_get(samples, i, arena, &next, err));
        if (same_shapes(&found->items[0], &next))
            HN_PUSH(arena, *found, next);
    }
    return HONE_OK;
}

static hone_status join(hn_arena *arena, records from, const place *p, int64_t size,
                        hn_datum *joined, hone_error *err)
{
    size_t count = (size_t)((size + p->size - 1) / p->size);
    const hn_tensor *first = joined->tensor;
    size_t bytes = first->dtype == HN_STRING ? first->count * sizeof(hn_bytes) : first->size;
    if (bytes > HN_LARGEST_SAMPLE / count)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "at --batch-size %lld input '%s' would take over %zu GiB", (long long)size,
                       p->input, HN_LARGEST_SAMPLE >> 30);
    /* An input with the batch on two axes is, the second time, joined with itself. */
    bool again = first != hn_record_find(&from.items[0], p->input)->tensor;
    const hn_tensor **parts = HN_ARRAY(arena, const hn_tensor *, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = again ? first : hn_record_find(&from.items[i % from.count], p->input)->tensor;
    joined->tensor = hn_tensor_concat(arena, parts, (int)count, p->axis);
    if (!joined->tensor)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--batch-size cannot join samples of input '%s', which is of %s; use --dim "
                       "or --shape",
                       p->input, hn_dtype_name(first->dtype));
    if (joined->tensor->dims[p->axis] != size)
        joined->tensor = hn_tensor_slice(arena, joined->tensor, p->axis, 0, size);
    return HONE_OK;
}

static hone_status check_batch(const place *batch, int64_t size, hone_error *err)
{
    if (!batch)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "no input of the model has a batch dimension to vary");
    if (batch->fixed && batch->size != size)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the batch size of input '%s' is fixed at %lld, so it cannot be %lld; that "
                       "takes a model exported with a dynamic batch dimension",
                       batch->input, (long long)batch->size, (long long)size);
    if (batch->size == 0)
        return hn_fail(err, HONE_ERROR_DATA, "input '%s' is empty, so no batch can be made of it",
                       batch->input);
    return HONE_OK;
}

static hone_status join_all(hn_arena *arena, records from, places all, int64_t size, hn_record *out,
                            hone_error *err)
{
    const place *batch = find_batch(all);
    *out = from.items[0];
    out->items = HN_COPY(arena, hn_entry, out->items, out->count);
    out->capacity = out->count;
    for (size_t i = 0; i < out->count; i++) {
        for (const place *p = all.items; p < all.items + all.count; p++)
            if (hn_streq(p->input, out->items[i].name) && follows(p, batch))
                HN_TRY(join(arena, from, p, size, &out->items[i].datum, err));
    }
    return HONE_OK;
}

hone_status hn_batch_make(hn_arena *arena, const hn_model *model, hn_samples *samples,
                          const hn_record *first, int64_t size, hn_record *out, hone_error *err)
{
    *out = *first;
    places all = axes_of(arena, hn_model_inputs_of(arena, model, NULL), first);
    const place *batch = find_batch(all);
    HN_TRY(check_batch(batch, size, err));
    if (batch->size == size)
        return HONE_OK;
    records from = {0};
    HN_PUSH(arena, from, *first);
    HN_TRY(
        read_alike(arena, samples, (size_t)((size + batch->size - 1) / batch->size), &from, err));
    return join_all(arena, from, all, size, out, err);
}

/* Gives that axis, in every part, the smallest size that it has in any. */
static bool crop_alike(hn_arena *arena, records parts, const place *p, int64_t most)
{
    for (size_t i = 0; i < parts.count; i++) {
        const hn_tensor *tensor = hn_record_tensor(&parts.items[i], p->input);
        if (!tensor || tensor->rank <= p->axis || !hn_dtype_is_movable(tensor->dtype))
            return false;
        most = tensor->dims[p->axis] < most ? tensor->dims[p->axis] : most;
    }
    for (size_t i = 0; i < parts.count; i++) {
        const hn_tensor *tensor = hn_record_tensor(&parts.items[i], p->input);
        if (tensor->dims[p->axis] > most)
            parts.items[i] = hn_record_with(arena, &parts.items[i], p->input,
                                            hn_tensor_slice(arena, tensor, p->axis, 0, most));
    }
    return true;
}

bool hn_batch_join(hn_arena *arena, const hn_model_inputs *inputs, const hn_record *parts,
                   size_t count, hn_record *out)
{
    records from = {HN_COPY(arena, hn_record, parts, count), count, count};
    places all = axes_of(arena, *inputs, parts);
    const place *batch = find_batch(all);
    if (!batch || batch->fixed || batch->size == 0)
        return false;
    for (const place *p = all.items; p < all.items + all.count; p++) {
        if (!crop_alike(arena, from, p, follows(p, batch) ? 1 : p->size))
            return false;
    }
    all = axes_of(arena, *inputs, from.items);
    return find_batch(all)->size == 1 &&
           join_all(arena, from, all, (int64_t)count, out, NULL) == HONE_OK;
}

hn_record hn_batch_repeat(hn_arena *arena, const hn_model_inputs *inputs, const hn_record *batch,
                          int64_t row)
{
    places all = axes_of(arena, *inputs, batch);
    const place *leader = find_batch(all);
    hn_record one = *batch, repeated;
    for (const place *p = all.items; p < all.items + all.count; p++) {
        if (follows(p, leader))
            one = hn_record_with(
                arena, &one, p->input,
                hn_tensor_slice(arena, hn_record_tensor(&one, p->input), p->axis, row, 1));
    }
    hone_status status = join_all(arena, (records){&one, 1, 1}, axes_of(arena, *inputs, &one),
                                  leader->size, &repeated, NULL);
    return status == HONE_OK ? repeated : *batch;
}
