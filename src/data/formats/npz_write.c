#include "data/formats/npz_write.h"

#include <stdio.h>
#include <zip.h>

#include "base/unicode.h"

/* One .npy file, in two pieces so that large elements are not copied. */
typedef struct {
    hn_bytes header, elements;
} npy_file;

static const hn_tensor *widened(hn_arena *arena, const hn_tensor *tensor)
{
    hn_dtype dtype = tensor->dtype;
    if (hn_dtype_is_float(dtype) && (dtype == HN_BFLOAT16 || !hn_dtype_is_real(dtype)))
        return hn_tensor_convert(arena, tensor, HN_FLOAT);
    if (hn_dtype_is_integer(dtype) && !hn_dtype_is_plain(dtype))
        return hn_tensor_convert(arena, tensor, hn_dtype_is_signed(dtype) ? HN_INT8 : HN_UINT8);
    return tensor;
}

static const char *describe_numbers(hn_arena *arena, hn_dtype dtype)
{
    const char *kind = dtype == HN_BOOL             ? "b"
                       : hn_dtype_is_float(dtype)   ? "f"
                       : hn_dtype_is_signed(dtype)  ? "i"
                       : hn_dtype_is_integer(dtype) ? "u"
                                                    : "c";
    int size = hn_dtype_bits(dtype) / 8;
    return hn_format(arena, "%c%s%d", size == 1 ? '|' : '<', kind, size);
}

/* Returns the number of characters. `out` may be NULL. */
static size_t to_code_points(hn_bytes string, uint32_t *out)
{
    size_t count = 0;
    uint32_t code;
    for (size_t size; (size = hn_utf8_next(string, &code)); count++) {
        string = (hn_bytes){string.data + size, string.size - size};
        if (out)
            out[count] = code;
    }
    return count;
}

/* Strings are padded to one width: as text, or as bytes unless all are UTF-8. */
static const char *pack_strings(hn_arena *arena, const hn_tensor *tensor, hn_bytes *out)
{
    bool is_text = true;
    for (size_t i = 0; i < tensor->count; i++)
        is_text = is_text && hn_utf8_valid_size(tensor->strings[i]) == tensor->strings[i].size;
    size_t width = 1;
    for (size_t i = 0; i < tensor->count; i++) {
        size_t size = is_text ? to_code_points(tensor->strings[i], NULL) : tensor->strings[i].size;
        width = size > width ? size : width;
    }
    size_t stride = is_text ? width * sizeof(uint32_t) : width;
    void *data = hn_alloc(arena, tensor->count, stride);
    for (size_t i = 0; i < tensor->count; i++) {
        if (is_text)
            to_code_points(tensor->strings[i], (uint32_t *)data + i * width);
        else if (tensor->strings[i].size)
            memcpy((uint8_t *)data + i * width, tensor->strings[i].data, tensor->strings[i].size);
    }
    *out = (hn_bytes){data, tensor->count * stride};
    return hn_format(arena, "%s%zu", is_text ? "<U" : "|S", width);
}

static npy_file encode(hn_arena *arena, const hn_tensor *tensor)
{
    enum { PREAMBLE = 10, ALIGNMENT = 64 };
    tensor = widened(arena, tensor);
    npy_file file = {.elements = {tensor->data, tensor->size}};
    const char *type = tensor->dtype == HN_STRING ? pack_strings(arena, tensor, &file.elements)
                                                  : describe_numbers(arena, tensor->dtype);
    hn_text header = {.arena = arena};
    hn_text_append(&header, "\x93NUMPY\1\0\0\0", PREAMBLE);
    hn_text_printf(&header, "{'descr': '%s', 'fortran_order': False, 'shape': (", type);
    for (int i = 0; i < tensor->rank; i++)
        hn_text_printf(&header, "%lld,", (long long)tensor->dims[i]);
    hn_text_add(&header, ")}");
    hn_text_printf(&header, "%*s\n", (int)(ALIGNMENT - 1 - header.size % ALIGNMENT), "");
    header.data[PREAMBLE - 2] = (char)((header.size - PREAMBLE) & 0xFF);
    header.data[PREAMBLE - 1] = (char)((header.size - PREAMBLE) >> 8);
    file.header = (hn_bytes){(const uint8_t *)header.data, header.size};
    return file;
}

typedef struct {
    zip_source_t *memory; /* that the archive is written to */
    zip_t *archive;       /* NULL once it is closed */
} packer;

static void release_packer(void *resource)
{
    const packer *p = resource;
    if (p->archive)
        zip_discard(p->archive);
    zip_source_free(p->memory);
}

/* Stored, and with a fixed date so that equal outputs give equal files. */
static bool add_member(zip_t *archive, const char *name, npy_file file)
{
    const time_t in_1980 = 331000000;
    const zip_buffer_fragment_t pieces[] = {
        {(zip_uint8_t *)file.header.data, file.header.size},
        {(zip_uint8_t *)file.elements.data, file.elements.size}};
    zip_source_t *source =
        zip_source_buffer_fragment(archive, pieces, file.elements.size ? 2 : 1, 0);
    zip_int64_t index = source ? zip_file_add(archive, name, source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) {
        zip_source_free(source);
        return false;
    }
    return zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_mtime(archive, (zip_uint64_t)index, in_1980, 0) == 0;
}

static hone_status write_archive(hn_arena *scratch, const hn_record *arrays, hn_draft *draft,
                                 hone_error *err)
{
    packer *p = HN_NEW(scratch, packer);
    hn_arena_defer(scratch, release_packer, p);
    p->memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    p->archive = p->memory ? zip_open_from_source(p->memory, ZIP_TRUNCATE, NULL) : NULL;
    if (!p->archive)
        hn_out_of_memory();
    zip_source_keep(p->memory);
    for (size_t i = 0; i < arrays->count; i++) {
        const hn_entry *array = &arrays->items[i];
        if (!add_member(p->archive, hn_format(scratch, "%s.npy", array->name),
                        encode(scratch, array->datum.tensor)))
            return hn_fail(err, HONE_ERROR_IO, "cannot store the array '%s': %s", array->name,
                           zip_strerror(p->archive));
    }
    if (zip_close(p->archive) != 0)
        return hn_fail(err, HONE_ERROR_IO, "cannot pack the arrays: %s", zip_strerror(p->archive));
    p->archive = NULL;
    uint8_t chunk[64 << 10];
    zip_int64_t size = zip_source_open(p->memory);
    while (size >= 0 && (size = zip_source_read(p->memory, chunk, sizeof chunk)) > 0)
        hn_draft_write(draft, chunk, (size_t)size);
    return size == 0 ? HONE_OK : hn_fail(err, HONE_ERROR_IO, "cannot pack the arrays");
}

hone_status hn_arrays_save(hn_arena *scratch, const hn_record *arrays, const hn_write_guard *guard,
                           const char *path, hone_error *err)
{
    static const char empty_archive[22] = {'P', 'K', 5, 6}; /* which libzip does not write */
    bool is_npy = hn_ends_with_nocase(path, ".npy");
    if (is_npy && arrays->count != 1)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "'%s' can hold one array, and there are %zu; name an .npz file", path,
                       arrays->count);
    hn_draft *draft;
    HN_TRY(hn_guarded_open(guard, scratch, path, &draft, err));
    if (is_npy) {
        npy_file file = encode(scratch, arrays->items[0].datum.tensor);
        hn_draft_write(draft, file.header.data, file.header.size);
        hn_draft_write(draft, file.elements.data, file.elements.size);
    } else if (arrays->count == 0) {
        hn_draft_write(draft, empty_archive, sizeof empty_archive);
    } else {
        HN_TRY(write_archive(scratch, arrays, draft, err));
    }
    return hn_draft_publish(draft, err);
}
