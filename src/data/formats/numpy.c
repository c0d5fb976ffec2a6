/* NumPy's .npz and .npy files: arrays that are matched to a model's inputs and cut into samples, or
 * that hold labels. */
#include "data/convert.h"
#include "data/formats/cell.h"
#include "data/formats/npz.h"
#include "data/formats/readers.h"
#include "tensor/walk.h"

typedef struct {
    const char *key;
    const hn_model_input *input;
    hn_array array;
    size_t samples; /* a lone one is used for every sample */
    int rank;       /* of one sample */
    int64_t *dims;
} column;

typedef HN_VEC(column) columns;

typedef struct {
    columns columns;
    hn_members members;
    size_t rows;
} arrays;

static hone_status in_array(const column *c, hone_status status, hone_error *err)
{
    if (status == HONE_OK || !*c->key)
        return status;
    return hn_fail(err, status, "array '%s': %s", c->key, hn_message(err));
}

static bool dims_fit(hn_shape shape, const int64_t *dims)
{
    for (int i = 0; i < shape.rank; i++)
        if (hn_dim_is_fixed(shape.dims[i]) && shape.dims[i].constant != dims[i])
            return false;
    return true;
}

/* Decides what one sample of the array is. False if no reading of it fits the input. */
static bool cut(hn_arena *arena, column *c)
{
    hn_shape shape = hn_type_leaf(c->input->type)->shape;
    const hn_array *array = &c->array;
    c->rank = shape.ranked ? shape.rank : array->rank;
    c->dims = HN_ARRAY(arena, int64_t, c->rank);
    c->samples = 1;
    int extra_axes = array->rank - c->rank;
    if (extra_axes < -1 || extra_axes > 1)
        return false;
    for (int i = 0; i < c->rank; i++) /* one axis short is a single sample without its batch */
        c->dims[i] = i + extra_axes < 0 ? 1 : array->dims[i + extra_axes];
    if (extra_axes == 1) {
        c->samples = (size_t)array->dims[0];
    } else if (extra_axes == 0 && c->rank > 0) {
        int64_t batch = shape.ranked && hn_dim_is_fixed(shape.dims[0]) ? shape.dims[0].constant : 1;
        if (batch > 0 && (array->dims[0] >= batch || array->dims[0] == 0)) {
            c->dims[0] = batch;
            c->samples = (size_t)(array->dims[0] / batch);
        }
    }
    return dims_fit(shape, c->dims);
}

static const char *shape_string(hn_arena *arena, const hn_array *array)
{
    hn_tensor outline = {.dtype = array->dtype, .rank = array->rank, .dims = array->dims};
    return hn_type_string(arena, hn_type_of_tensor(arena, &outline));
}

static hone_status open_column(hn_arena *arena, hn_stream stream, column *c, hone_error *err)
{
    const hn_type *type = c->input->type;
    HN_TRY(hn_array_open(arena, stream, &c->array, err));
    const hn_type *held = type->kind == HN_TYPE_OPTIONAL ? type->inner : type;
    if (held->inner)
        return hn_fail(err, HONE_ERROR_DATA,
                       "input '%s' takes %s, which an array cannot hold; use a test_data_set "
                       "folder or a .json file",
                       c->input->name, hn_type_string(arena, type));
    if (!cut(arena, c))
        return hn_fail(err, HONE_ERROR_DATA,
                       "it is %s, and input '%s' takes %s; the leading axis counts samples",
                       shape_string(arena, &c->array), c->input->name, hn_type_string(arena, type));
    if (c->samples == 0)
        return hn_fail(err, HONE_ERROR_DATA, "it is %s, which holds no samples",
                       shape_string(arena, &c->array));
    return HONE_OK;
}

/* numpy.savez calls arrays that were given no name arr_0, arr_1, ..., and an .npy file has its own
 * name at most. Those go to the inputs in order. */
static const hn_model_input *input_for(hn_arena *arena, const hn_model_inputs *inputs,
                                       const char *path, const char *key, size_t position)
{
    const hn_model_input *named =
        hn_model_inputs_find(inputs, *key ? key : hn_path_stem(arena, path));
    bool nameless = !*key || hn_streq(key, hn_format(arena, "arr_%zu", position));
    return named || !nameless ? named : hn_model_inputs_required(inputs, position);
}

static bool leads_differently(const column *a, const column *b)
{
    hn_shape x = hn_type_leaf(a->input->type)->shape, y = hn_type_leaf(b->input->type)->shape;
    return x.rank > 0 && y.rank > 0 && hn_dim_name(x.dims[0]) && hn_dim_name(y.dims[0]) &&
           !hn_dim_same(x.dims[0], y.dims[0]);
}

/* Where leading axes of different names have different sizes, they count no samples: the file is
 * one run's inputs as they are. */
static bool take_whole(columns *all)
{
    for (size_t i = 0; i < all->count; i++) {
        const column *c = &all->items[i];
        if (c->rank != c->array.rank ||
            !dims_fit(hn_type_leaf(c->input->type)->shape, c->array.dims))
            return false;
    }
    for (size_t i = 0; i < all->count; i++) {
        column *c = &all->items[i];
        c->samples = 1;
        c->dims = (int64_t *)c->array.dims;
    }
    return true;
}

static hone_status count_samples(columns *all, hn_dataset *out, hone_error *err)
{
    const column *leader = &all->items[0];
    for (size_t i = 1; i < all->count; i++) {
        const column *c = &all->items[i];
        if (leader->samples == 1)
            leader = c;
        if (c->samples == 1 || c->samples == leader->samples ||
            (leads_differently(leader, c) && take_whole(all)))
            continue;
        return hn_fail(err, HONE_ERROR_DATA, "array '%s' has %zu samples, and '%s' has %zu",
                       leader->key, leader->samples, c->key, c->samples);
    }
    bool batched = leader->rank == leader->array.rank && leader->rank > 0 && leader->dims[0] > 0;
    out->count = leader->samples;
    out->batch = batched ? (size_t)leader->dims[0] : 1;
    out->rows = batched ? (size_t)leader->array.dims[0] : leader->samples;
    return HONE_OK;
}

static hone_status read_column(const column *c, size_t index, hn_arena *arena,
                               const hn_tensor **out, hone_error *err)
{
    size_t first = c->samples > 1 ? index * hn_dims_count(c->dims, 0, c->rank) : 0;
    HN_TRY(hn_array_read(&c->array, first, c->rank, c->dims, arena, out, err));
    return hn_convert_data(arena, *out, hn_type_leaf(c->input->type)->dtype, out, err);
}

static hone_status read_sample(void *source, size_t index, hn_arena *arena, hn_record *out,
                               hone_error *err)
{
    const columns *all = &((const arrays *)source)->columns;
    for (size_t i = 0; i < all->count; i++) {
        const column *c = &all->items[i];
        const hn_tensor *tensor = NULL;
        HN_TRY(in_array(c, read_column(c, index, arena, &tensor, err), err));
        HN_PUSH(arena, *out, (hn_entry){c->input->name, hn_datum_of(tensor)});
    }
    return HONE_OK;
}

/* Adds the elements to `out` as text, if the array has one for each row, or is a matrix of ids. */
static hone_status member_texts(hn_arena *arena, const hn_member *member, size_t rows,
                                hn_strings *out, hone_error *err)
{
    hn_array array;
    const hn_tensor *tensor;
    if (hn_array_open(arena, member->stream, &array, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_DATA, "array '%s': %s", member->key, hn_message(err));
    bool is_batch = array.rank == 2 && hn_title_role(member->key, true) == HN_ROW_ID;
    for (int axis = 0; axis < (is_batch ? 1 : array.rank); axis++)
        if ((size_t)array.dims[axis] != (axis ? 1 : rows))
            return HONE_OK;
    HN_TRY(hn_array_read(&array, 0, array.rank, array.dims, arena, &tensor, err));
    hn_add_as_texts(arena, tensor, out);
    return HONE_OK;
}

static hone_status read_field(void *source, size_t field, hn_arena *arena, hn_strings *out,
                              hone_error *err)
{
    const arrays *file = source;
    return member_texts(arena, &file->members.items[field], file->rows, out, err);
}

static const hn_member *labels_member(hn_members members)
{
    static const char *const keys[] = {HN_LABEL_KEYS};
    for (size_t k = 0; k < HN_COUNT(keys); k++)
        for (size_t i = 0; i < members.count; i++)
            if (hn_streq_nocase(members.items[i].key, keys[k]))
                return &members.items[i];
    return NULL;
}

static hone_status read_whole(hn_arena *arena, const hn_member *member, const hn_tensor **out,
                              hone_error *err)
{
    hn_array array;
    HN_TRY(hn_array_open(arena, member->stream, &array, err));
    return hn_array_read(&array, 0, array.rank, array.dims, arena, out, err);
}

static hone_status read_labels(void *source, hn_arena *arena, const hn_tensor **out,
                               hone_error *err)
{
    const hn_member *labels = labels_member(((const arrays *)source)->members);
    if (!labels)
        return hn_fail(
            err, HONE_ERROR_DATA,
            "it has no array called 'labels'; add one, or name a file of them with --labels");
    return read_whole(arena, labels, out, err);
}

/* Any zip archive is taken, so that the message can say what kind it is. */
bool hn_is_numpy(const hn_data_source *source)
{
    hn_bytes file = source->bytes;
    return file.size >= 6 &&
           (memcmp(file.data, "\x93NUMPY", 6) == 0 || memcmp(file.data, "PK\3\4", 4) == 0 ||
            memcmp(file.data, "PK\5\6", 4) == 0);
}

hone_status hn_numpy_samples(const hn_data_source *source, hn_dataset *out, hone_error *err)
{
    hn_arena *arena = source->arena;
    arrays *file = HN_NEW(arena, arrays);
    HN_TRY(hn_members_open(arena, source->bytes, &file->members, err));
    *out = (hn_dataset){.source = file,
                        .read = read_sample,
                        .read_field = read_field,
                        .read_labels = read_labels,
                        .arrays = &file->members};
    hn_strings given = {0}, spare = {0};
    for (size_t i = 0; i < file->members.count; i++) {
        const hn_member *member = &file->members.items[i];
        column c = {.key = member->key,
                    .input = input_for(arena, source->inputs, source->path, member->key, i)};
        HN_PUSH(arena, out->fields, (hn_data_field){member->key, c.input != NULL});
        if (c.input) {
            HN_TRY(in_array(&c, open_column(arena, member->stream, &c, err), err));
            HN_PUSH(arena, file->columns, c);
            HN_PUSH(arena, given, c.input->name);
        } else {
            HN_PUSH(arena, spare, member->key);
        }
    }
    HN_TRY(hn_check_spare_keys(arena, "array", spare,
                               hn_missing_inputs(arena, source->inputs, given), given.count > 0,
                               err));
    HN_TRY(count_samples(&file->columns, out, err));
    file->rows = out->rows;
    return HONE_OK;
}

/* A file with one array may call it anything. */
hone_status hn_numpy_labels(const hn_data_source *source, hn_label_table *out, hone_error *err)
{
    hn_arena *arena = source->arena;
    hn_members members;
    HN_TRY(hn_members_open(arena, source->bytes, &members, err));
    const hn_member *labels = members.count == 1 ? members.items : labels_member(members);
    if (!labels)
        return hn_fail(err, HONE_ERROR_DATA, "it has no array called 'labels'; add one");
    HN_TRY(read_whole(arena, labels, &out->array, err));
    size_t rows = out->array->rank ? (size_t)out->array->dims[0] : 1;
    for (const hn_member *m = members.items; m < members.items + members.count; m++) {
        hn_sheet_column ids = {m->key, {0}};
        if (m != labels && hn_title_role(m->key, false) == HN_ROW_ID)
            HN_TRY(member_texts(arena, m, rows, &ids.cells, err));
        if (ids.cells.count > rows)
            return hn_fail(err, HONE_ERROR_DATA,
                           "'%s' has several ids in a row; flatten it and the labels", m->key);
        if (ids.cells.count)
            HN_PUSH(arena, out->ids, ids);
    }
    for (size_t i = 0; out->ids.count && i < rows; i++)
        HN_PUSH(arena, out->labels, hn_format(arena, "%zu", i));
    return HONE_OK;
}
