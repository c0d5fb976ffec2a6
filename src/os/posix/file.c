#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <linux/fs.h>
#include <sys/ioctl.h>
#endif

#include "os/posix/posix.h"

static void unmap(void *resource)
{
    const hn_mapping *mapping = resource;
    munmap((void *)mapping->bytes.data, mapping->bytes.size);
}

/* Returns why the file cannot be mapped, or NULL. */
static const char *map_descriptor(int descriptor, hn_mapping *mapping)
{
    struct stat info;
    if (fstat(descriptor, &info) != 0)
        return strerror(errno);
    if (!S_ISREG(info.st_mode))
        return S_ISDIR(info.st_mode) ? "it is a folder, not a file" : "it is not a regular file";
    mapping->info = hn_file_info_from(&info);
    mapping->bytes = hn_bytes_of("");
    if (info.st_size == 0)
        return NULL;
    void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return strerror(errno);
    mapping->bytes = (hn_bytes){data, (size_t)info.st_size};
    return NULL;
}

hone_status hn_file_map(hn_arena *arena, const char *path, const hn_mapping **out, hone_error *err)
{
    *out = NULL;
    hn_mapping *mapping = HN_NEW(arena, hn_mapping);
    mapping->path = hn_path_resolve(arena, path);
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = mapping->path ? open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0)
        return hn_fail(err, HONE_ERROR_IO, "cannot open '%s': %s", path, strerror(errno));
    const char *problem = map_descriptor(descriptor, mapping);
    close(descriptor);
    if (problem)
        return hn_fail(err, HONE_ERROR_IO, "cannot read '%s': %s", path, problem);
    if (mapping->bytes.size)
        hn_arena_defer(arena, unmap, mapping);
    *out = mapping;
    return HONE_OK;
}

enum { BUFFER_SIZE = 64 << 10, NAME_ATTEMPTS = 1000 };

struct hn_draft {
    const char *path, *temporary; /* temporary is NULL when there is nothing to delete */
    hn_arena *arena;
    int descriptor; /* -1 when closed */
    int failure;    /* the first errno */
    unsigned mode;  /* to create it with */
    uint64_t size;
    size_t buffered;
    uint8_t buffer[BUFFER_SIZE];
};

static void discard(void *resource)
{
    const hn_draft *draft = resource;
    if (draft->descriptor >= 0)
        close(draft->descriptor);
    if (draft->temporary)
        unlink(draft->temporary);
}

static const char open_files[] = "/proc/self/fd";

/* A file without a name leaves nothing behind, however the process ends. -1 if the system or the
 * file system has none. */
static int open_nameless(const char *folder, unsigned mode)
{
#if defined(O_TMPFILE)
    if (hn_path_is_folder(open_files))
        return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
#endif
    (void)folder;
    (void)mode;
    return -1;
}

/* Creates the file under a free temporary name, or gives that name to the file at `source`. */
static hone_status take_temporary_name(hn_draft *draft, const char *source, hone_error *err)
{
    const char *folder = hn_path_folder(draft->arena, draft->path);
    for (int attempt = 0; !draft->temporary; attempt++) {
        const char *name = hn_format(draft->arena, "%s/" HN_DRAFT_PREFIX "%ld-%d.tmp", folder,
                                     (long)getpid(), attempt);
        if (!source)
            draft->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, draft->mode);
        if (source ? linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0
                   : draft->descriptor >= 0)
            draft->temporary = name;
        else if (errno != EEXIST || attempt == NAME_ATTEMPTS)
            return hn_cannot_write(draft->path, strerror(errno), err);
    }
    return HONE_OK;
}

static hn_draft *new_draft(hn_arena *arena, const char *path)
{
    hn_draft *draft = HN_NEW(arena, hn_draft);
    draft->path = hn_strdup(arena, path);
    draft->arena = arena;
    draft->descriptor = -1;
    hn_arena_defer(arena, discard, draft);
    return draft;
}

hone_status hn_draft_open(hn_arena *arena, const char *path, hn_privacy privacy, hn_draft **out,
                          hone_error *err)
{
    *out = NULL;
    HN_TRY(hn_check_writable(path, err));
    const char *folder = hn_path_folder(arena, path);
    HN_TRY(hn_folder_create(folder, err));

    hn_draft *draft = new_draft(arena, path);
    draft->mode = hn_privacy_first_mode(privacy, path);
    draft->descriptor = open_nameless(folder, draft->mode);
    if (draft->descriptor < 0)
        HN_TRY(take_temporary_name(draft, NULL, err));
    hn_privacy_apply(privacy, draft->descriptor, path);
    *out = draft;
    return HONE_OK;
}

static void write_all(hn_draft *draft, const uint8_t *data, size_t size)
{
    while (size > 0 && !draft->failure) {
        ssize_t written = write(draft->descriptor, data, size);
        if (written > 0) {
            data += written;
            size -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            draft->failure = written == 0 ? ENOSPC : errno;
        }
    }
}

static void flush(hn_draft *draft)
{
    write_all(draft, draft->buffer, draft->buffered);
    draft->buffered = 0;
}

void hn_draft_write(hn_draft *draft, const void *data, size_t size)
{
    draft->size += size;
    if (size > BUFFER_SIZE - draft->buffered)
        flush(draft);
    if (size >= BUFFER_SIZE) {
        write_all(draft, data, size);
    } else if (size > 0) {
        memcpy(draft->buffer + draft->buffered, data, size);
        draft->buffered += size;
    }
}

uint64_t hn_draft_size(const hn_draft *draft)
{
    return draft->size;
}

static hone_status end_writing(hn_draft *draft, hone_error *err)
{
    if (draft->descriptor >= 0) {
        flush(draft);
        hn_stamp(draft->descriptor, draft->path);
    }
    if (draft->descriptor >= 0 && draft->temporary) { /* closing a nameless file would delete it */
        if (close(draft->descriptor) != 0 && !draft->failure)
            draft->failure = errno;
        draft->descriptor = -1;
    }
    if (draft->failure == EFAULT) /* what a write from a mapping gets in place of SIGBUS */
        return hn_cannot_write(draft->path, "an input file was cut short while in use", err);
    return draft->failure ? hn_cannot_write(draft->path, strerror(draft->failure), err) : HONE_OK;
}

/* Leaves only the rename to be done. */
static hone_status complete(hn_draft *draft, hone_error *err)
{
    HN_TRY(end_writing(draft, err));
    const char *nameless = hn_format(draft->arena, "%s/%d", open_files, draft->descriptor);
    HN_TRY(take_temporary_name(draft, nameless, err));
    return end_writing(draft, err);
}

static hone_status move_into_place(hn_draft *draft, hone_error *err)
{
    HN_TRY(hn_file_move(draft->temporary, draft->path, err));
    draft->temporary = NULL;
    return HONE_OK;
}

hone_status hn_draft_link(hn_draft *draft, const char *path, hn_draft **out, hone_error *err)
{
    HN_TRY(complete(draft, err));
    hn_draft *linked = new_draft(draft->arena, path);
    *out = take_temporary_name(linked, draft->temporary, NULL) == HONE_OK ? linked : NULL;
    return HONE_OK;
}

/* Gives the file that a draft will replace a second name. Some file systems have no links. */
static bool keep_earlier(const hn_draft *draft, const char *name)
{
    unlink(name);
    return link(draft->path, name) == 0 ||
           (!hn_path_is_folder(draft->path) && rename(draft->path, name) == 0);
}

hone_status hn_draft_publish_all(hn_draft *const *drafts, size_t count, hone_error *err)
{
    const char **earlier = HN_ARRAY(drafts[0]->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        HN_TRY(complete(drafts[i], err));
        earlier[i] = hn_format(drafts[0]->arena, "%s.old", drafts[i]->temporary);
    }
    hone_status status = HONE_OK;
    size_t tried = 0;
    for (; tried < count && status == HONE_OK; tried++) {
        if (tried + 1 == count || !keep_earlier(drafts[tried], earlier[tried]))
            earlier[tried] = NULL;
        status = move_into_place(drafts[tried], err);
    }
    /* A failure undoes the steps, the last one first. */
    while (tried-- > 0) {
        const hn_draft *draft = drafts[tried];
        if (status != HONE_OK && earlier[tried] && rename(earlier[tried], draft->path) != 0)
            break;
        if (earlier[tried])
            unlink(earlier[tried]); /* a rename between two links to one file leaves both */
        else if (status != HONE_OK && !draft->temporary)
            unlink(draft->path);
    }
    return status;
}

static bool clone_into(const hn_draft *draft, const char *source)
{
    bool cloned = false;
#if defined(FICLONE)
    int descriptor = open(source, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    cloned = ioctl(draft->descriptor, FICLONE, descriptor) == 0;
    close(descriptor);
#endif
    (void)draft;
    (void)source;
    return cloned;
}

static bool same_bytes(hn_arena *arena, const char *a, const char *b)
{
    const hn_mapping *first, *second;
    return hn_file_map(arena, a, &first, NULL) == HONE_OK &&
           hn_file_map(arena, b, &second, NULL) == HONE_OK &&
           hn_bytes_equal(first->bytes, second->bytes);
}

bool hn_file_share(const char *path, const char *source, bool may_link)
{
    struct stat own, other;
    if (stat(path, &own) != 0 || stat(source, &other) != 0 || own.st_size != other.st_size ||
        !S_ISREG(other.st_mode))
        return false;
    if (hn_path_same_file(path, source))
        return true;
    may_link &=
        own.st_mode == other.st_mode && own.st_uid == other.st_uid && own.st_gid == other.st_gid;
    hn_arena *scratch = hn_arena_new();
    hn_draft *clone, *linked = new_draft(scratch, path);
    bool shares;
    if (hn_draft_open(scratch, path, (hn_privacy){0}, &clone, NULL) == HONE_OK &&
        clone_into(clone, source))
        shares = same_bytes(scratch, path, source) && hn_draft_publish(clone, NULL) == HONE_OK;
    else
        shares = may_link && same_bytes(scratch, path, source) &&
                 take_temporary_name(linked, source, NULL) == HONE_OK &&
                 move_into_place(linked, NULL) == HONE_OK;
    hn_arena_free(scratch);
    return shares;
}

hone_status hn_file_move(const char *from, const char *to, hone_error *err)
{
    if (rename(from, to) == 0)
        return HONE_OK;
    return hn_cannot_write(to, strerror(errno), err);
}

hone_status hn_file_remove(const char *path, hone_error *err)
{
    if (unlink(path) == 0 || errno == ENOENT)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot remove '%s': %s", path, strerror(errno));
}

hone_status hn_open_to_append(const char *path, FILE **out, hone_error *err)
{
    *out = fopen(path, "ae");
    return *out ? HONE_OK
                : hn_fail(err, HONE_ERROR_IO, "cannot write '%s': %s", path, strerror(errno));
}
