/* Arrays matched to a model's inputs and cut into samples. */
#include <inttypes.h>

#include "data/convert.h"
#include "data/dataset.h"
#include "data/formats/npz.h"
#include "os/path.h"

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

static bool dims_fit(hn_shape shape, int first_axis, const int64_t *dims)
{
    for (int i = first_axis; i < shape.rank; i++)
        if (hn_dim_is_fixed(shape.dims[i]) && shape.dims[i].constant != dims[i - first_axis])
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
    return dims_fit(shape, 0, c->dims);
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

static hn_strings inputs_left_out(hn_arena *arena, const hn_model_inputs *inputs,
                                  const columns *all)
{
    bool *given = HN_ARRAY(arena, bool, inputs->count);
    for (size_t i = 0; i < all->count; i++)
        given[all->items[i].input - inputs->items] = true;
    hn_strings names = {0};
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].required && !given[i])
            HN_PUSH(arena, names, inputs->items[i].name);
    return names;
}

const char *hn_quoted_list(hn_arena *arena, hn_strings names)
{
    const size_t most_shown = 8;
    hn_text text = {.arena = arena};
    for (size_t i = 0; i < names.count && i < most_shown; i++)
        hn_text_printf(&text, "%s'%s'", i ? ", " : "", names.items[i]);
    if (names.count > most_shown)
        hn_text_add(&text, ", ...");
    return names.count ? hn_text_string(&text) : "none";
}

/* A spare key is fine, unless it looks meant for an input that would otherwise be generated. Any
 * short name is close to any other, so those count only if nothing matched. */
hone_status hn_check_spare_keys(hn_arena *arena, const char *kind, hn_strings spare,
                                hn_strings missing, bool any_match, hone_error *err)
{
    for (size_t i = 0; i < spare.count; i++) {
        const char *key = spare.items[i], *meant = hn_nearest(key, missing.items, missing.count);
        if (meant && (!any_match || strlen(key) > 3 || hn_streq_nocase(key, meant)))
            return hn_fail(err, HONE_ERROR_DATA, "the model has no input '%s'; did you mean '%s'?",
                           key, meant);
    }
    if (any_match)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "no %s is named after an input: its %ss are %s, and the inputs are %s", kind,
                   kind, hn_quoted_list(arena, spare), hn_quoted_list(arena, missing));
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
            !dims_fit(hn_type_leaf(c->input->type)->shape, 0, c->array.dims))
            return false;
    }
    for (size_t i = 0; i < all->count; i++) {
        column *c = &all->items[i];
        c->samples = 1;
        c->dims = (int64_t *)c->array.dims;
    }
    return true;
}

static bool is_batched(const column *c)
{
    return c->rank == c->array.rank && c->rank > 0 && c->dims[0] > 0;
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
    bool batched = is_batched(leader);
    out->count = leader->samples;
    out->batch = batched ? (size_t)leader->dims[0] : 1;
    out->rows = batched ? (size_t)leader->array.dims[0] : leader->samples;
    return HONE_OK;
}

static hone_status read_column(const column *c, size_t index, hn_arena *arena,
                               const hn_tensor **out, hone_error *err)
{
    size_t first = c->samples > 1 ? index : 0;
    for (int i = 0; i < c->rank; i++)
        first *= (size_t)c->dims[i];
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

static hone_status read_field(void *source, size_t field, hn_arena *arena, hn_strings *out,
                              hone_error *err)
{
    const arrays *file = source;
    return hn_member_texts(arena, &file->members.items[field], file->rows, out, err);
}

static void warn_of_leftover_rows(const column *c, const hn_logger *logger)
{
    int64_t left = is_batched(c) ? c->array.dims[0] % c->dims[0] : 0;
    if (left)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "input '%s' takes batches of %" PRId64 ", which leaves %" PRId64 " of %" PRId64
               " rows unused",
               c->input->name, c->dims[0], left, c->array.dims[0]);
}

hone_status hn_array_dataset_open(hn_arena *arena, const char *path, hn_bytes file,
                                  const hn_model_inputs *inputs, const hn_logger *logger,
                                  hn_dataset *out, hone_error *err)
{
    arrays *source = HN_NEW(arena, arrays);
    HN_TRY(hn_members_open(arena, file, &source->members, err));
    hn_members members = source->members;
    columns *all = &source->columns;
    *out = (hn_dataset){.read = read_sample, .source = source, .read_field = read_field};
    hn_strings spare = {0};
    for (size_t i = 0; i < members.count; i++) {
        const hn_member *member = &members.items[i];
        column c = {.key = member->key, .input = input_for(arena, inputs, path, member->key, i)};
        HN_PUSH(arena, out->fields, (hn_data_field){member->key, c.input != NULL});
        if (c.input) {
            HN_TRY(in_array(&c, open_column(arena, member->stream, &c, err), err));
            HN_PUSH(arena, *all, c);
        } else {
            HN_PUSH(arena, spare, member->key);
        }
    }
    HN_TRY(hn_check_spare_keys(arena, "array", spare, inputs_left_out(arena, inputs, all),
                               all->count > 0, err));
    HN_TRY(count_samples(all, out, err));
    source->rows = out->rows;
    for (size_t i = 0; i < all->count; i++)
        warn_of_leftover_rows(&all->items[i], logger);
    return HONE_OK;
}
