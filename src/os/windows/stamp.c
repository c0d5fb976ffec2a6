/* The time of writing is set back by at most 0.2 s, so that its last six digits are a hash of the
 * file's facts. Unlike a stream, that survives on a network share and adds nothing to the file. */
#include "os/stamp.h"

#include "base/map.h"
#include "os/windows/windows.h"

enum { STAMPS = 1000000, NANOSECONDS_A_STEP = 100 };

static uint64_t stamp_of(hn_file_info info, uint64_t period, const char *path)
{
    uint64_t seed = 0;
    for (const char *c = hn_path_name(path); *c; c++)
        seed = seed * 131 + (uint8_t)hn_lower(*c);
    const uint64_t facts[] = {info.inode, info.size, period};
    return 1 + hn_hash(facts, sizeof facts, seed) % (STAMPS - 1); /* a coarse clock gives 0 */
}

void hn_stamp(HANDLE file, const char *path)
{
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    uint64_t period = hn_steps_of(now) / STAMPS - 1;
    uint64_t time =
        period * STAMPS + stamp_of(hn_file_info_from(file), period - HN_UNIX_EPOCH / STAMPS, path);
    SetFileTime(file, NULL, NULL, &(FILETIME){(DWORD)time, (DWORD)(time >> 32)});
}

bool hn_is_as_stamped(const char *path)
{
    hn_file_info info = hn_path_info(path);
    uint64_t time = info.modified / NANOSECONDS_A_STEP;
    return info.kind == HN_REGULAR_FILE && time % STAMPS == stamp_of(info, time / STAMPS, path);
}
