/* Outputs as named arrays, which is all that an .npz file can hold. */
#include "commands/run/run.h"
#include "data/formats/npz_write.h"
#include "tensor/layout.h"

typedef HN_VEC(const hn_datum *) data;

typedef struct {
    hn_arena *arena;
    size_t batch;
    hn_record arrays;
} flattener;

static void add_array(flattener *f, const char *name, const char *part, const hn_tensor *tensor)
{
    HN_PUSH(f->arena, f->arrays,
            (hn_entry){hn_format(f->arena, "%s%s", name, part), hn_datum_of(tensor)});
}

/* One after the other along the leading axis, which may be a new one. NULL if they differ. */
static const hn_tensor *joined(hn_arena *arena, data all, bool new_axis)
{
    const hn_tensor **tensors = HN_ARRAY(arena, const hn_tensor *, all.count);
    for (size_t i = 0; i < all.count; i++) {
        const hn_tensor *tensor = all.items[i]->tensor;
        int64_t *dims = HN_ARRAY(arena, int64_t, tensor->rank + 1);
        dims[0] = 1;
        for (int axis = 0; axis < tensor->rank; axis++)
            dims[axis + 1] = tensor->dims[axis];
        tensors[i] = new_axis ? hn_tensor_reshaped(arena, tensor, tensor->rank + 1, dims) : tensor;
    }
    return hn_tensor_concat(arena, tensors, (int)all.count, 0);
}

static bool add_tensors(flattener *f, const char *name, data all)
{
    bool batched = true;
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->kind != HN_TYPE_TENSOR)
            return false;
        const hn_tensor *tensor = all.items[i]->tensor;
        batched = batched && tensor->rank > 0 && (size_t)tensor->dims[0] == f->batch;
    }
    const hn_tensor *whole =
        all.count == 1 ? all.items[0]->tensor : joined(f->arena, all, !batched);
    if (whole)
        add_array(f, name, "", whole);
    return whole != NULL;
}

/* A classifier's sequences of maps, which all have the same keys, make one table. */
static bool add_table(flattener *f, const char *name, data all)
{
    data maps = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->kind != HN_TYPE_SEQUENCE)
            return false;
        for (size_t k = 0; k < all.items[i]->count; k++) {
            const hn_datum *map = &all.items[i]->items[k];
            if (map->kind != HN_TYPE_MAP ||
                (maps.count && !hn_tensor_equal(map->keys, maps.items[0]->keys)))
                return false;
            HN_PUSH(f->arena, maps, map);
        }
    }
    const hn_tensor *values = maps.count ? joined(f->arena, maps, true) : NULL;
    if (!values)
        return false;
    add_array(f, name, "/keys", maps.items[0]->keys);
    add_array(f, name, "/values", values);
    return true;
}

static void flatten(flattener *f, const char *name, data all);

static void flatten_part(flattener *f, const char *name, size_t index, const hn_datum *part)
{
    flatten(f, hn_format(f->arena, "%s/%zu", name, index), (data){&part, 1, 1});
}

static void flatten(flattener *f, const char *name, data all)
{
    if (add_tensors(f, name, all) || add_table(f, name, all))
        return;
    const hn_datum *first = all.items[0];
    if (all.count > 1) {
        for (size_t i = 0; i < all.count; i++)
            flatten_part(f, name, i, all.items[i]);
    } else if (first->kind == HN_TYPE_MAP) {
        add_array(f, name, "/keys", first->keys);
        add_array(f, name, "/values", first->tensor);
    } else {
        for (size_t i = 0; i < first->count; i++)
            flatten_part(f, name, i, &first->items[i]);
    }
}

hone_status hn_outputs_save(const hn_outputs *outputs, const hn_write_guard *guard,
                            const char *path, hone_error *err)
{
    flattener f = {hn_arena_new(), .batch = outputs->batch};
    const hn_record *first = &outputs->samples.items[0];
    for (size_t k = 0; k < first->count; k++) {
        if (hn_record_find(first, first->items[k].name) != &first->items[k].datum)
            continue; /* a model may list an output twice */
        data all = {HN_ARRAY(f.arena, const hn_datum *, outputs->samples.count),
                    .count = outputs->samples.count};
        for (size_t i = 0; i < all.count; i++)
            all.items[i] = &outputs->samples.items[i].items[k].datum;
        flatten(&f, first->items[k].name, all);
    }
    hone_status status = hn_arrays_save(f.arena, &f.arrays, guard, path, err);
    hn_arena_free(f.arena);
    return status;
}
