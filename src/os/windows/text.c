#include <limits.h>
#include <stdlib.h>
#include <wchar.h>

#include "os/windows/windows.h"

wchar_t *hn_new_wide(const char *text)
{
    int size = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = calloc((size_t)size + 1, sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, size);
    return wide;
}

char *hn_new_narrow(const wchar_t *text)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = calloc((size_t)size + 1, 1);
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

static void *owned(hn_arena *arena, void *memory)
{
    if (!memory)
        hn_out_of_memory();
    hn_arena_defer(arena, free, memory);
    return memory;
}

wchar_t *hn_wide(hn_arena *arena, const char *text)
{
    return owned(arena, hn_new_wide(text));
}

char *hn_narrow(hn_arena *arena, const wchar_t *text)
{
    return owned(arena, hn_new_narrow(text));
}

bool hn_to_utf8(hn_arena *arena, hn_bytes text, hn_encoding encoding, hn_bytes *out)
{
    size_t count = encoding == HN_LATIN1 ? text.size : text.size / 2;
    if (count > INT_MAX / 3)
        return false;
    wchar_t *wide = HN_ARRAY(arena, wchar_t, count);
    for (size_t i = 0, high = encoding == HN_UTF16_LITTLE; i < count; i++)
        wide[i] = (wchar_t)(encoding == HN_LATIN1
                                ? text.data[i]
                                : text.data[2 * i + high] << 8 | text.data[2 * i + !high]);
    count -= count && IS_HIGH_SURROGATE(wide[count - 1]);
    char *narrow = hn_alloc(arena, count, 3);
    int size = WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, (int)count, narrow,
                                   (int)count * 3, NULL, NULL);
    hn_arena_release(arena, wide);
    *out = (hn_bytes){(const uint8_t *)narrow, (size_t)size};
    return size > 0;
}

/* The common ones read as on other systems, or name the way out. */
static const struct {
    DWORD error;
    const char *reason;
} reasons[] = {
    {ERROR_FILE_NOT_FOUND, "No such file or directory"},
    {ERROR_PATH_NOT_FOUND, "No such file or directory"},
    {ERROR_ACCESS_DENIED, "Permission denied"},
    {ERROR_DISK_FULL, "No space left on device"},
    {ERROR_SHARING_VIOLATION, "another program has it open; close that and try again"},
    {ERROR_INVALID_NAME, "Windows allows no name that is so long, or has one of <>:\"|?*"},
    {ERROR_MOD_NOT_FOUND, "it, or a DLL that it needs, is missing"},
    {ERROR_BAD_EXE_FORMAT, "it is not made for 64-bit Windows on this processor"},
};

const char *hn_windows_reason(DWORD error)
{
    for (size_t i = 0; i < HN_COUNT(reasons); i++)
        if (reasons[i].error == error)
            return reasons[i].reason;
    static _Thread_local char reason[768];
    wchar_t wide[sizeof reason / 3];
    DWORD size = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                    FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                NULL, error, 0, wide, HN_COUNT(wide), NULL);
    while (size && wcschr(L". \r\n", wide[size - 1]))
        wide[--size] = L'\0';
    if (!size || !WideCharToMultiByte(CP_UTF8, 0, wide, -1, reason, sizeof reason, NULL, NULL))
        (void)snprintf(reason, sizeof reason, "Windows error %lu", error);
    return reason;
}
