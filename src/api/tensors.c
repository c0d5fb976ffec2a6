/* Tensors in the caller's memory. */
#include "api/editing.h"

hone_status hn_check_dtype(int type, hone_error *err)
{
    if (type > HN_UNDEFINED && type < HN_DTYPE_COUNT)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT, "%d is no TensorProto.DataType", type);
}

static hone_status check_strings(const char *name, size_t count, hn_bytes data, hone_error *err)
{
    size_t ends = 0;
    for (size_t i = 0; i < data.size; i++)
        ends += !data.data[i];
    if (ends == count && (data.size == 0 || !data.data[data.size - 1]))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "'%s' needs %zu strings that each end in a NUL, and has %zu", name, count, ends);
}

static void copy_strings(hn_arena *arena, hn_tensor *tensor, hn_bytes data)
{
    const char *at = HN_COPY(arena, char, data.data, data.size);
    for (size_t i = 0; i < tensor->count; i++, at += strlen(at) + 1)
        hn_tensor_strings(tensor)[i] = hn_bytes_of(at);
}

hone_status hn_tensor_from_caller(hn_arena *arena, const char *name, int type, const int64_t *dims,
                                  size_t rank, hn_bytes data, const hn_tensor **out,
                                  hone_error *err)
{
    HN_TRY(hn_check_dtype(type, err));
    hn_dtype dtype = (hn_dtype)type;
    size_t count, size;
    if ((rank && !dims) || (data.size && !data.data))
        return hn_fail(err, HONE_ERROR_ARGUMENT, "the shape or the data of '%s' is NULL", name);
    if (rank > HN_MOST_AXES || !hn_tensor_measure(dtype, (int)rank, dims, &count, &size))
        return hn_fail(err, HONE_ERROR_ARGUMENT, "the shape of '%s' is negative or too large",
                       name);
    if (dtype == HN_STRING)
        HN_TRY(check_strings(name, count, data, err));
    else if (data.size != size)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "'%s' has %zu bytes, and %zu elements of type %s need %zu", name, data.size,
                       count, hn_dtype_name(dtype), size);
    hn_tensor *tensor = hn_tensor_new(arena, dtype, (int)rank, dims);
    if (dtype == HN_STRING)
        copy_strings(arena, tensor, data);
    else if (size)
        memcpy(hn_tensor_data(tensor), data.data, size);
    *out = tensor;
    return HONE_OK;
}

static hone_status add_input(hone_options *options, size_t sample, const char *name,
                             const hn_tensor *tensor, hone_error *err)
{
    hn_options *values = &options->values;
    if (hn_option_given(values, "input-data"))
        return hn_fail(err, HONE_ERROR_ARGUMENT, HN_SAMPLES_TWICE);
    hn_held_samples *held =
        values->inputs.held ? values->inputs.held : HN_NEW(options->arena, hn_held_samples);
    HN_TRY(hn_held_samples_add(options->arena, held, sample, name, tensor, err));
    values->inputs.held = held;
    values->inputs.data = HN_HELD_SAMPLES_NAME;
    return HONE_OK;
}

hone_status hone_options_add_input(hone_options *options, size_t sample, const char *name, int type,
                                   const int64_t *dims, size_t rank, const void *data, size_t size,
                                   hone_error *err)
{
    HN_REQUIRE(options, err);
    HN_REQUIRE_NAME(name, err);
    HN_ENTER(err);
    const hn_tensor *tensor;
    hone_status status = hn_tensor_from_caller(options->arena, name, type, dims, rank,
                                               (hn_bytes){data, size}, &tensor, err);
    return HN_LEAVE(status == HONE_OK ? add_input(options, sample, name, tensor, err) : status);
}
