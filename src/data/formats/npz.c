#include "data/formats/npz.h"

#include <stdio.h>
#include <zip.h>

#include "format/recognize.h"

/* A member up to this size is unpacked at once, which also verifies its checksum. */
#define LARGEST_KEPT ((uint64_t)64 << 20)

/* For a compressed member. Deflate cannot shrink anything by more than the ratio. */
enum { MOST_UNPACKED_GIB = 64, BEST_DEFLATE_RATIO = 1032 };

typedef struct {
    hn_arena *arena;
    zip_t *archive;
    uint64_t file_size; /* of the archive */
    zip_stat_t facts;
    zip_file_t *file; /* NULL until it is read */
    uint64_t position;
    const uint8_t *kept;
} packed;

static hone_status read_plain(void *source, uint64_t offset, void *buffer, size_t size,
                              hone_error *err)
{
    (void)err;
    if (size)
        memcpy(buffer, (const uint8_t *)source + offset, size);
    return HONE_OK;
}

static hone_status cannot_unpack(zip_error_t *cause, hone_error *err)
{
    return hn_fail(err, HONE_ERROR_DATA, "it cannot be unpacked: %s",
                   zip_error_code_zip(cause) ? zip_error_strerror(cause) : "it is cut short");
}

static void close_member(void *resource)
{
    packed *member = resource;
    if (member->file)
        zip_fclose(member->file);
    member->file = NULL;
}

static hone_status unpack(packed *member, void *buffer, size_t size, hone_error *err)
{
    uint8_t beyond; /* the checksum is verified by reading past the end */
    member->position += size;
    if (zip_fread(member->file, buffer, size) == (zip_int64_t)size &&
        (member->position < member->facts.size || zip_fread(member->file, &beyond, 1) == 0))
        return HONE_OK;
    hone_status status = cannot_unpack(zip_file_get_error(member->file), err);
    close_member(member);
    return status;
}

/* A compressed member can only be read forward, so going back starts it again. */
static hone_status move_to(packed *member, uint64_t offset, hone_error *err)
{
    if (!member->file || offset < member->position) {
        close_member(member);
        member->position = 0;
        member->file = zip_fopen_index(member->archive, member->facts.index, 0);
        if (!member->file)
            return cannot_unpack(zip_get_error(member->archive), err);
    }
    if (offset > member->position && member->facts.comp_method == ZIP_CM_STORE &&
        zip_fseek(member->file, (zip_int64_t)offset, SEEK_SET) == 0)
        member->position = offset;
    while (member->position < offset) {
        uint8_t skipped[16 << 10];
        uint64_t left = offset - member->position;
        HN_TRY(unpack(member, skipped, left < sizeof skipped ? left : sizeof skipped, err));
    }
    return HONE_OK;
}

/* Before any memory is set aside on the word of the archive. */
static hone_status check_size(const packed *member, hone_error *err)
{
    const zip_stat_t *facts = &member->facts;
    bool is_stored = facts->comp_method == ZIP_CM_STORE;
    if (!is_stored && facts->size > (uint64_t)MOST_UNPACKED_GIB << 30)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it unpacks to %s, and hone unpacks at most %d GiB; save fewer samples, or "
                       "use numpy.savez, which does not compress",
                       hn_format_bytes(member->arena, facts->size), MOST_UNPACKED_GIB);
    uint64_t packed_size =
        facts->comp_size < member->file_size ? facts->comp_size : member->file_size;
    if (is_stored ? facts->size > packed_size
                  : facts->comp_method == ZIP_CM_DEFLATE &&
                        facts->size / BEST_DEFLATE_RATIO > packed_size)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it is damaged: it claims %s, which the file cannot hold",
                       hn_format_bytes(member->arena, facts->size));
    return HONE_OK;
}

static hone_status read_packed(void *source, uint64_t offset, void *buffer, size_t size,
                               hone_error *err)
{
    packed *member = source;
    HN_TRY(check_size(member, err));
    if (member->facts.size > LARGEST_KEPT) {
        HN_TRY(move_to(member, offset, err));
        return unpack(member, buffer, size, err);
    }
    if (!member->kept) {
        uint8_t *whole = HN_ARRAY(member->arena, uint8_t, member->facts.size);
        HN_TRY(move_to(member, 0, err));
        HN_TRY(unpack(member, whole, member->facts.size, err));
        close_member(member);
        member->kept = whole;
    }
    return read_plain((void *)member->kept, offset, buffer, size, err);
}

static void discard_archive(void *archive)
{
    zip_discard(archive);
}

static hone_status open_archive(hn_arena *arena, hn_bytes file, zip_t **out, hone_error *err)
{
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source = zip_source_buffer_create(file.data, file.size, 0, &cause);
    *out = source ? zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!*out) {
        hn_explain(err, "the archive is damaged or cut short: %s", zip_error_strerror(&cause));
        zip_source_free(source);
    }
    zip_error_fini(&cause);
    if (!*out)
        return HONE_ERROR_DATA;
    hn_arena_defer(arena, discard_archive, *out);
    return HONE_OK;
}

/* Other formats are zip archives too, and the names in them tell which. */
static hone_status check_for_arrays(zip_t *archive, hone_error *err)
{
    const char *other = NULL;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        const char *name = zip_get_name(archive, (zip_uint64_t)i, ZIP_FL_ENC_RAW);
        if (!name || hn_ends_with_nocase(name, ".npy"))
            return HONE_OK;
        other = other ? other : hn_explain_archive_member(name);
    }
    return hn_fail(err, HONE_ERROR_DATA, "%s",
                   other ? other : "it is a zip archive without NumPy arrays; unpack it first");
}

hone_status hn_members_open(hn_arena *arena, hn_bytes file, hn_members *out, hone_error *err)
{
    *out = (hn_members){0};
    if (file.size < 2 || memcmp(file.data, "PK", 2) != 0) {
        HN_PUSH(arena, *out, (hn_member){"", {read_plain, (void *)file.data, file.size}});
        return HONE_OK;
    }
    zip_t *archive;
    HN_TRY(open_archive(arena, file, &archive, err));
    HN_TRY(check_for_arrays(archive, err));
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        packed *member = HN_NEW(arena, packed);
        *member = (packed){.arena = arena, .archive = archive, .file_size = file.size};
        if (zip_stat_index(archive, (zip_uint64_t)i, ZIP_FL_ENC_RAW, &member->facts) != 0)
            return cannot_unpack(zip_get_error(archive), err);
        hn_arena_defer(arena, close_member, member);
        char *key = hn_strdup(arena, member->facts.name);
        if (hn_ends_with_nocase(key, ".npy"))
            key[strlen(key) - strlen(".npy")] = '\0';
        HN_PUSH(arena, *out, (hn_member){key, {read_packed, member, member->facts.size}});
    }
    return HONE_OK;
}
