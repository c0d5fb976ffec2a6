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

int hn_draft_create_at(hn_draft *draft, const char *name)
{
    draft->file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       hn_privacy_first_mode(draft->privacy, draft->path));
    return draft->file < 0 ? errno : 0;
}

static const char open_files[] = "/proc/self/fd";

/* Of the symbolic links, only the one to a nameless file is followed. */
int hn_file_link(const char *source, const char *name)
{
    int flags = hn_starts_with(source, open_files) ? AT_SYMLINK_FOLLOW : 0;
    return linkat(AT_FDCWD, source, AT_FDCWD, name, flags) == 0 ? 0 : errno;
}

bool hn_failure_is_taken_name(int failure)
{
    return failure == EEXIST;
}

const char *hn_failure_reason(int failure)
{
    /* What a write from a mapping gets in place of SIGBUS. */
    return failure == EFAULT ? "an input file was cut short while in use" : strerror(failure);
}

/* The file has no name yet, if the system and the file system allow that. */
hone_status hn_draft_begin(hn_draft *draft, hone_error *err)
{
#if defined(O_TMPFILE)
    if (hn_path_is_folder(open_files))
        draft->file =
            open(hn_path_folder(draft->arena, draft->path), O_TMPFILE | O_WRONLY | O_CLOEXEC,
                 hn_privacy_first_mode(draft->privacy, draft->path));
#endif
    if (draft->file < 0)
        HN_TRY(hn_draft_take_name(draft, NULL, err));
    hn_privacy_apply(draft->privacy, (int)draft->file, draft->path);
    return HONE_OK;
}

void hn_draft_append(hn_draft *draft, const uint8_t *data, size_t size)
{
    while (size > 0 && !draft->failure) {
        ssize_t written = write((int)draft->file, data, size);
        if (written > 0) {
            data += written;
            size -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            draft->failure = written == 0 ? ENOSPC : errno;
        }
    }
}

bool hn_draft_clone(hn_draft *draft, const char *source)
{
    bool cloned = false;
#if defined(FICLONE)
    int descriptor = open(source, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    cloned = ioctl((int)draft->file, FICLONE, descriptor) == 0;
    close(descriptor);
#endif
    (void)draft;
    (void)source;
    return cloned;
}

hone_status hn_draft_end(hn_draft *draft, hone_error *err)
{
    int descriptor = (int)draft->file;
    hn_stamp(descriptor, draft->path);
    HN_TRY(
        hn_draft_take_name(draft, hn_format(draft->arena, "%s/%d", open_files, descriptor), err));
    draft->failure = close(descriptor) == 0 ? 0 : errno;
    draft->file = -1;
    return HONE_OK;
}

void hn_draft_abandon(hn_draft *draft)
{
    close((int)draft->file);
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
