#include "os/stamp.h"

#include <stdio.h>
#include <sys/xattr.h>

#include "base/map.h"
#include "os/posix/posix.h"

static const char attribute[] = "user.hone.written";

typedef struct stamp {
    char text[17];
} stamp;

static stamp stamp_of(const struct stat *info, const char *path)
{
    const char *name = hn_path_name(path);
    const int64_t facts[] = {(int64_t)info->st_ino, info->st_size, info->st_mtim.tv_sec,
                             info->st_mtim.tv_nsec};
    stamp made;
    snprintf(made.text, sizeof made.text, "%016llx",
             (unsigned long long)hn_hash(facts, sizeof facts, hn_hash(name, strlen(name), 0)));
    return made;
}

void hn_stamp(int descriptor, const char *path)
{
    struct stat info;
    if (fstat(descriptor, &info) != 0)
        return;
    stamp made = stamp_of(&info, path);
    (void)fsetxattr(descriptor, attribute, made.text, strlen(made.text), 0);
}

bool hn_is_as_stamped(const char *path)
{
    struct stat info;
    stamp found = {{0}};
    return stat(path, &info) == 0 &&
           getxattr(path, attribute, found.text, sizeof found.text - 1) > 0 &&
           hn_streq(found.text, stamp_of(&info, path).text);
}
