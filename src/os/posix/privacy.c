#include "os/privacy.h"

#include <fcntl.h>
#include <unistd.h>

#include "os/posix/posix.h"

hn_privacy hn_privacy_of(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return (hn_privacy){0};
    if (!(info.st_mode & S_IRGRP))
        return (hn_privacy){.readers = HN_OWNER_READS};
    return (hn_privacy){info.st_mode & S_IROTH ? HN_ALL_READ : HN_GROUP_READS, info.st_gid};
}

bool hn_privacy_is_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_mode == second.st_mode &&
           first.st_uid == second.st_uid && first.st_gid == second.st_gid;
}

unsigned hn_privacy_first_mode(hn_privacy privacy, const char *replaced)
{
    static const unsigned modes[] = {0666, 0660, 0600};
    return modes[hn_privacy_join(privacy, hn_privacy_of(replaced)).readers];
}

void hn_privacy_apply(hn_privacy privacy, int descriptor, const char *replaced)
{
    struct stat own, wanted;
    if (fstat(descriptor, &own) != 0)
        return;
    if (stat(replaced, &wanted) != 0) {
        wanted = own;
        wanted.st_gid = privacy.readers == HN_GROUP_READS ? privacy.group : own.st_gid;
    }
    mode_t mode = wanted.st_mode & 0777;
    bool has_group =
        own.st_gid == wanted.st_gid || fchown(descriptor, (uid_t)-1, wanted.st_gid) == 0;
    if (privacy.readers != HN_ALL_READ)
        mode &= ~(mode_t)S_IRWXO;
    /* Members of another group get what everyone gets. */
    if (!has_group || privacy.readers == HN_OWNER_READS ||
        (privacy.readers == HN_GROUP_READS && wanted.st_gid != privacy.group))
        mode = (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3;
    if (mode != (own.st_mode & 0777))
        (void)fchmod(descriptor, mode);
}

void hn_privacy_apply_to(hn_privacy privacy, const char *path, const char *replaced)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return;
    hn_privacy_apply(privacy, descriptor, replaced);
    close(descriptor);
}
