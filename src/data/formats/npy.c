#include "data/formats/npy.h"

#include "base/checked.h"
#include "base/number.h"
#include "base/unicode.h"
#include "tensor/layout.h"

enum { MAGIC_SIZE = 6, LONGEST_HEADER = 1 << 20, MOST_AXES = 64 };

static const struct {
    const char *code;
    hn_dtype dtype;
} number_types[] = {
    {"f2", HN_FLOAT16},   {"f4", HN_FLOAT},       {"f8", HN_DOUBLE}, {"i1", HN_INT8},
    {"i2", HN_INT16},     {"i4", HN_INT32},       {"i8", HN_INT64},  {"u1", HN_UINT8},
    {"u2", HN_UINT16},    {"u4", HN_UINT32},      {"u8", HN_UINT64}, {"b1", HN_BOOL},
    {"c8", HN_COMPLEX64}, {"c16", HN_COMPLEX128},
};

static hone_status damaged(const char *problem, hone_error *err)
{
    return hn_fail(err, HONE_ERROR_DATA, "it is damaged: %s", problem);
}

/* The header is a Python dictionary, as text. */
static hone_status read_header(hn_arena *arena, hn_array *array, const char **out, hone_error *err)
{
    const hn_stream *stream = &array->stream;
    uint8_t lead[12] = {0};
    if (stream->size >= sizeof lead)
        HN_TRY(stream->read(stream->source, 0, lead, sizeof lead, err));
    if (memcmp(lead, "\x93NUMPY", MAGIC_SIZE) != 0)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it is not a NumPy array; save one with numpy.save or numpy.savez");
    int version = lead[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return hn_fail(err, HONE_ERROR_DATA, "it has format version %d, and hone reads 1 to 3",
                       version);
    size_t from = version == 1 ? 10 : 12, size = 0;
    for (size_t i = from; i-- > 8;)
        size = size << 8 | lead[i];
    array->start = from + size;
    if (size > LONGEST_HEADER || array->start > stream->size)
        return damaged("its header is cut short", err);
    char *text = HN_ARRAY(arena, char, size + 1);
    *out = text;
    return stream->read(stream->source, from, text, size, err);
}

/* The text after the key and its colon, or "". */
static const char *field(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static hone_status parse_type(const char *descr, hn_array *array, hone_error *err)
{
    if (*descr == '[')
        return hn_fail(err, HONE_ERROR_DATA,
                       "it is a structured array; save each field as an array of its own");
    array->big_endian = *descr == '>';
    const char *code = descr + strspn(descr, "<>|=");
    size_t length = strcspn(code, "'\"");
    if (*code == 'O')
        return hn_fail(
            err, HONE_ERROR_DATA,
            "it holds pickled Python objects, which hone does not load; save an array of "
            "numbers or strings of one shape, padding rows that differ in length");
    if (*code == 'U' || *code == 'S') {
        uint64_t characters = (uint64_t)hn_leading_int(code + 1);
        if (characters == 0 || characters > HN_LARGEST_SAMPLE)
            return damaged("its strings have no possible length", err);
        array->dtype = HN_STRING;
        array->unicode = *code == 'U';
        array->item_size = characters * (array->unicode ? 4 : 1);
        return HONE_OK;
    }
    for (size_t i = 0; i < HN_COUNT(number_types); i++) {
        if (strlen(number_types[i].code) == length && hn_starts_with(code, number_types[i].code)) {
            array->dtype = number_types[i].dtype;
            array->item_size = (size_t)hn_dtype_bits(array->dtype) / 8;
            return HONE_OK;
        }
    }
    return hn_fail(err, HONE_ERROR_DATA,
                   "hone cannot read the type '%.*s'; convert it with astype, to float32 for one",
                   (int)(length < 32 ? length : 32), code);
}

static hone_status parse_shape(hn_arena *arena, const char *at, hn_array *array, hone_error *err)
{
    int64_t *dims = HN_ARRAY(arena, int64_t, MOST_AXES);
    array->dims = dims;
    if (*at != '(')
        return damaged("its header has no shape", err);
    at += 1 + strspn(at + 1, " ");
    for (const char *end;
         array->rank < MOST_AXES && hn_is_digit(*at) && (end = hn_read_int(at, &dims[array->rank]));
         array->rank++)
        at = end + strspn(end, "L, "); /* Python 2 wrote 3L */
    size_t count, size;
    int64_t bytes;
    if (*at != ')' || !hn_tensor_measure(array->dtype, array->rank, dims, &count, &size) ||
        !hn_checked_mul((int64_t)count, (int64_t)array->item_size, &bytes))
        return damaged("its shape is impossible", err);
    if ((uint64_t)bytes > array->stream.size - array->start)
        return damaged("it has fewer bytes than its shape calls for", err);
    return HONE_OK;
}

/* Fortran order is C order with the axes reversed. */
static hone_status read_turned(hn_arena *arena, hn_array *array, hone_error *err)
{
    int64_t reversed[MOST_AXES], order[MOST_AXES];
    for (int i = 0; i < array->rank; i++) {
        order[i] = array->rank - 1 - i;
        reversed[i] = array->dims[order[i]];
    }
    const hn_tensor *stored;
    HN_TRY(hn_array_read(array, 0, array->rank, reversed, arena, &stored, err));
    array->whole = hn_tensor_transpose(arena, stored, order);
    return HONE_OK;
}

hone_status hn_array_open(hn_arena *arena, hn_stream stream, hn_array *out, hone_error *err)
{
    *out = (hn_array){.stream = stream};
    const char *header;
    HN_TRY(read_header(arena, out, &header, err));
    HN_TRY(parse_type(field(header, "descr"), out, err));
    HN_TRY(parse_shape(arena, field(header, "shape"), out, err));
    if (out->rank > 1 && hn_starts_with(field(header, "fortran_order"), "True"))
        return read_turned(arena, out, err);
    return HONE_OK;
}

static void swap_bytes(const hn_array *array, uint8_t *data, size_t size)
{
    size_t width = array->item_size;
    if (array->dtype == HN_STRING)
        width = array->unicode ? 4 : 1;
    else if (array->dtype == HN_COMPLEX64 || array->dtype == HN_COMPLEX128)
        width /= 2;
    for (size_t at = 0; at < size; at += width) {
        for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
            uint8_t byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
    }
}

/* Strings are padded with zeros to one length. UTF-8 is never longer than UTF-32, so it is written
 * over it. */
static hn_bytes string_from(const hn_array *array, uint8_t *item)
{
    size_t size = array->unicode ? 0 : array->item_size;
    for (size_t at = 0; array->unicode && at < array->item_size; at += 4) {
        uint32_t code_point;
        memcpy(&code_point, item + at, sizeof code_point);
        size += hn_utf8_encode(code_point, item + size);
    }
    while (size > 0 && item[size - 1] == 0)
        size--;
    return (hn_bytes){item, size};
}

hone_status hn_array_read(const hn_array *array, size_t first, int rank, const int64_t *dims,
                          hn_arena *arena, const hn_tensor **out, hone_error *err)
{
    size_t count = 0, size, held = array->item_size;
    held += array->dtype == HN_STRING ? sizeof(hn_bytes) : 0;
    if (!hn_tensor_measure(array->dtype, rank, dims, &count, &size) ||
        count > HN_LARGEST_SAMPLE / held)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it would take over %zu GiB at once; save smaller samples, in C order",
                       HN_LARGEST_SAMPLE >> 30);
    hn_tensor *tensor = hn_tensor_new(arena, array->dtype, rank, dims);
    *out = tensor;
    if (array->whole) {
        hn_tensor_copy(tensor, 0, array->whole, first, count);
        return HONE_OK;
    }
    bool strings = array->dtype == HN_STRING;
    size = count * array->item_size;
    uint8_t *data = strings ? HN_ARRAY(arena, uint8_t, size) : hn_tensor_data(tensor);
    HN_TRY(array->stream.read(array->stream.source, array->start + first * array->item_size, data,
                              size, err));
    if (array->big_endian)
        swap_bytes(array, data, size);
    for (size_t i = 0; strings && i < count; i++)
        hn_tensor_strings(tensor)[i] = string_from(array, data + i * array->item_size);
    return HONE_OK;
}
