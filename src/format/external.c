/* Finding a tensor's bytes in a file beside the model. A model may name only files of its own
 * folder, or saving it would copy any file of the user's into the result. */
#include <inttypes.h>

#include "format/reader.h"
#include "format/recognize.h"
#include "os/path.h"

void hn_external_note(hn_external_entries *entries, hn_bytes key, hn_bytes value)
{
    if (hn_bytes_equal(key, hn_bytes_of("location")))
        entries->location = value;
    else if (hn_bytes_equal(key, hn_bytes_of("offset")))
        entries->offset = value;
    else if (hn_bytes_equal(key, hn_bytes_of("length")))
        entries->length = value;
}

/* 0 if the entry is absent. */
static uint64_t parse_size(hn_reader *r, hn_bytes digits, const char *what, const char *name)
{
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        unsigned digit = (unsigned)digits.data[i] - '0';
        if (digit > 9 || value > (UINT64_MAX - 9) / 10) {
            hn_reject_invalid(r, "the external data of tensor '%s' has the invalid %s '%s'", name,
                              what, hn_string_from(r->scratch, digits));
            return 0;
        }
        value = value * 10 + digit;
    }
    return value;
}

static const char *with_forward_slashes(hn_arena *arena, const char *location)
{
    char *copy = hn_strdup(arena, location);
    for (char *at = copy; (at = strchr(at, '\\'));)
        *at = '/';
    return copy;
}

static bool is_absolute(const char *location)
{
    return location[0] == '/' || (location[1] == ':' && location[2] == '/');
}

static bool climbs_out(const char *location)
{
    int depth = 0;
    for (const char *part = location; *part && depth >= 0; part += strspn(part, "/")) {
        size_t size = strcspn(part, "/");
        if (size == 2 && hn_starts_with(part, ".."))
            depth--;
        else if (size != 1 || *part != '.')
            depth++;
        part += size;
    }
    return depth < 0;
}

/* When the model is a link, its data may lie beside the link or beside the target, and may itself
 * be a link from one folder into the other, as in Hugging Face's cache. */
static const char *find_file(hn_reader *r, const char *location)
{
    const char *named_folder = r->file ? hn_path_folder(r->scratch, r->model->path) : r->folder;
    const char *real_folder = r->file ? hn_path_folder(r->scratch, r->file->path) : r->folder;
    const char *path = hn_path_join(r->scratch, named_folder, location);
    const char *real = hn_path_resolve(r->scratch, path);
    if (!real)
        real = hn_path_resolve(r->scratch, hn_path_join(r->scratch, real_folder, location));
    if (!real)
        hn_reject(r, "its external data file '%s' is missing; copy or download it with the model",
                  path);
    else if (!hn_path_is_within(real, named_folder) && !hn_path_is_within(real, real_folder))
        hn_reject(r,
                  "its external data '%s' is a link to '%s', outside the model's folder; put the "
                  "file itself, or a hard link, beside the model",
                  path, real);
    return real;
}

static const hn_mapping *map_file(hn_reader *r, hn_bytes stated)
{
    const char *location = with_forward_slashes(r->scratch, hn_reader_string(r, stated));
    if (r->status == HONE_OK && (is_absolute(location) || climbs_out(location)))
        hn_reject(r,
                  "the location of its external data, '%s', %s; save the model again with the data "
                  "beside it, under a relative location",
                  location, is_absolute(location) ? "is absolute" : "lies outside its folder");
    if (r->status == HONE_OK && HN_ON_WINDOWS && hn_path_is_reserved(location))
        hn_reject(r,
                  "Windows takes the location of its external data, '%s', for a device or a "
                  "stream; save the model again with another name for the data",
                  location);
    const char *path = r->status == HONE_OK ? find_file(r, location) : NULL;
    const hn_mapping *file = NULL;
    if (r->status == HONE_OK)
        r->status = hn_file_map(r->arena, path, &file, &r->error);
    if (file)
        HN_PUSH(r->arena, r->model->files, file);
    return file;
}

static const hn_mapping *data_file(hn_reader *r, const char *name, hn_bytes location)
{
    if (!r->file && !r->folder)
        hn_reject(r,
                  "tensor '%s' has external data, which only a model file can refer to, or a model "
                  "given with its folder",
                  name);
    if (location.size == 0)
        hn_reject_invalid(r, "tensor '%s' has external data but no location", name);
    if (r->status != HONE_OK)
        return NULL;
    void **slot = hn_map_slot(&r->data_files, location);
    if (!*slot)
        *slot = (void *)map_file(r, location);
    const hn_mapping *file = *slot;
    if (file && hn_is_lfs_pointer(file->bytes))
        hn_reject(r, "its external data file '%s' is a Git LFS pointer; run 'git lfs pull'",
                  file->path);
    return file;
}

void hn_external_load(hn_reader *r, hn_tensor *tensor, const char *name,
                      const hn_external_entries *entries)
{
    uint64_t offset = parse_size(r, entries->offset, "offset", name);
    uint64_t length = parse_size(r, entries->length, "length", name);
    bool size_known = hn_dtype_bits(tensor->dtype) > 0;
    if (tensor->dtype == HN_STRING)
        hn_reject_invalid(r, "tensor '%s' holds strings, which cannot be external", name);
    if (size_known && length != 0 && length != tensor->size)
        hn_reject_invalid(r,
                          "tensor '%s' has the wrong size: its external data has %" PRIu64
                          " bytes and its shape needs %zu",
                          name, length, tensor->size);
    const hn_mapping *file = data_file(r, name, entries->location);
    if (!file)
        return;

    size_t available = offset < file->bytes.size ? file->bytes.size - (size_t)offset : 0;
    if (length == 0)
        length = size_known ? tensor->size : available;
    if (length > available) {
        hn_reject(r,
                  "its external data file '%s' is too short: it has %zu bytes, and tensor '%s' "
                  "needs %" PRIu64 " from byte %" PRIu64 " on; copy or download it again",
                  file->path, file->bytes.size, name, length, offset);
        return;
    }
    tensor->data = file->bytes.data + (length ? offset : 0);
    tensor->size = (size_t)length;
    tensor->file = file;
    r->model->had_external_data = true;
}
