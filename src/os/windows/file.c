#include "os/file.h"

#include <fcntl.h>
#include <io.h>

#include "os/windows/windows.h"

typedef struct {
    hn_mapping mapping;
    HANDLE file; /* open to the end, so that a file that was replaced meanwhile is deleted then */
} open_mapping;

static void unmap(void *resource)
{
    const open_mapping *m = resource;
    if (m->mapping.bytes.size)
        UnmapViewOfFile(m->mapping.bytes.data);
    CloseHandle(m->file);
}

/* Returns why the file cannot be mapped, or NULL. */
static const char *map_handle(HANDLE file, hn_mapping *mapping)
{
    mapping->info = hn_file_info_from(file);
    if (mapping->info.kind != HN_REGULAR_FILE)
        return mapping->info.kind == HN_FOLDER ? "it is a folder, not a file"
                                               : "it is not a regular file";
    if (mapping->info.size == 0)
        return NULL;
    HANDLE section = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    const void *data =
        section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, mapping->info.size) : NULL;
    const char *problem = data ? NULL : hn_windows_reason(GetLastError());
    if (section)
        CloseHandle(section);
    if (data)
        mapping->bytes = (hn_bytes){data, mapping->info.size};
    return problem;
}

hone_status hn_file_map(hn_arena *arena, const char *path, const hn_mapping **out, hone_error *err)
{
    *out = NULL;
    if (hn_path_info(path).kind == HN_SPECIAL_FILE)
        return hn_fail(err, HONE_ERROR_IO, "cannot read '%s': it is not a regular file", path);
    open_mapping *m = HN_NEW(arena, open_mapping);
    const char *resolved = hn_path_resolve(arena, path);
    m->mapping = (hn_mapping){hn_bytes_of(""), resolved ? resolved : hn_strdup(arena, path), {0}};
    wchar_t wide[HN_LONGEST_PATH];
    m->file = hn_open_existing(hn_verbatim(m->mapping.path, wide), GENERIC_READ, 0);
    if (m->file == INVALID_HANDLE_VALUE)
        return hn_fail(err, HONE_ERROR_IO, "cannot open '%s': %s", path,
                       hn_windows_reason(GetLastError()));
    hn_arena_defer(arena, unmap, m);
    const char *problem = map_handle(m->file, &m->mapping);
    if (problem)
        return hn_fail(err, HONE_ERROR_IO, "cannot read '%s': %s", path, problem);
    *out = &m->mapping;
    return HONE_OK;
}

static HANDLE handle_of(const hn_draft *draft)
{
    return (HANDLE)draft->file;
}

/* Nobody else can open it, so it is private before it has its permissions. */
int hn_draft_create_at(hn_draft *draft, const char *name)
{
    wchar_t wide[HN_LONGEST_PATH];
    const DWORD access = GENERIC_WRITE | FILE_READ_ATTRIBUTES | DELETE;
    hn_verbatim(name, wide);
    HANDLE file = CreateFileW(wide, access | WRITE_DAC, 0, NULL, CREATE_NEW, 0, NULL);
    if (file == INVALID_HANDLE_VALUE && GetLastError() == ERROR_ACCESS_DENIED) /* on a share */
        file = CreateFileW(wide, access, 0, NULL, CREATE_NEW, 0, NULL);
    draft->file = (intptr_t)file;
    return file == INVALID_HANDLE_VALUE ? (int)GetLastError() : 0;
}

int hn_file_link(const char *source, const char *name)
{
    wchar_t from[HN_LONGEST_PATH], to[HN_LONGEST_PATH];
    return CreateHardLinkW(hn_verbatim(name, to), hn_verbatim(source, from), NULL)
               ? 0
               : (int)GetLastError();
}

/* A name whose file is waiting to be deleted, as another draft's is, denies all access. */
bool hn_failure_is_taken_name(int failure)
{
    return failure == ERROR_FILE_EXISTS || failure == ERROR_ALREADY_EXISTS ||
           failure == ERROR_ACCESS_DENIED || failure == ERROR_SHARING_VIOLATION;
}

const char *hn_failure_reason(int failure)
{
    return hn_windows_reason((DWORD)failure);
}

static bool delete_when_closed(const hn_draft *draft, bool wanted)
{
    FILE_DISPOSITION_INFO disposition = {wanted};
    return SetFileInformationByHandle(handle_of(draft), FileDispositionInfo, &disposition,
                                      sizeof disposition);
}

hone_status hn_draft_begin(hn_draft *draft, hone_error *err)
{
    HN_TRY(hn_draft_take_name(draft, NULL, err));
    hn_privacy_apply(draft->privacy, handle_of(draft), draft->path);
    delete_when_closed(draft, true);
    return HONE_OK;
}

void hn_draft_append(hn_draft *draft, const uint8_t *data, size_t size)
{
    enum { MOST_AT_ONCE = 16 << 20 }; /* a network drive refuses much more */
    while (size > 0 && !draft->failure) {
        DWORD written = 0;
        if (!WriteFile(handle_of(draft), data, size < MOST_AT_ONCE ? (DWORD)size : MOST_AT_ONCE,
                       &written, NULL))
            draft->failure = (int)GetLastError();
        else if (!written)
            draft->failure = ERROR_DISK_FULL;
        data += written;
        size -= written;
    }
}

/* NTFS has no clones. */
bool hn_draft_clone(hn_draft *draft, const char *source)
{
    (void)draft, (void)source;
    return false;
}

hone_status hn_draft_end(hn_draft *draft, hone_error *err)
{
    (void)err;
    delete_when_closed(draft, false);
    hn_stamp(handle_of(draft), draft->path);
    draft->failure = CloseHandle(handle_of(draft)) ? 0 : (int)GetLastError();
    draft->file = -1;
    return HONE_OK;
}

void hn_draft_abandon(hn_draft *draft)
{
    CloseHandle(handle_of(draft));
}

hone_status hn_open_to_append(const char *path, FILE **out, hone_error *err)
{
    wchar_t wide[HN_LONGEST_PATH];
    HANDLE file = CreateFileW(hn_verbatim(path, wide), GENERIC_WRITE, HN_SHARE_ALL, NULL,
                              OPEN_ALWAYS, 0, NULL);
    *out = NULL;
    if (file == INVALID_HANDLE_VALUE)
        return hn_cannot_write(path, hn_windows_reason(GetLastError()), err);
    int descriptor = _open_osfhandle((intptr_t)file, _O_APPEND);
    if (descriptor >= 0 && (*out = _fdopen(descriptor, "ab")))
        return HONE_OK;
    if (descriptor >= 0)
        _close(descriptor);
    else
        CloseHandle(file);
    return hn_cannot_write(path, "too many files are open", err);
}
