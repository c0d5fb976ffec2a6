/* Who may read a file, so that an output is no more readable than what it was made from. */
#ifndef HN_OS_PRIVACY_H
#define HN_OS_PRIVACY_H

#include <stdint.h>

/* A zeroed one hides nothing. */
typedef struct hn_privacy {
    enum { HN_ALL_READ, HN_GROUP_READS, HN_OWNER_READS } readers;
    uint32_t group;
} hn_privacy;

/* Of a file or a folder. One that is not there hides nothing. */
hn_privacy hn_privacy_of(const char *path);

/* The stricter of the two: a reader must be allowed by both. */
hn_privacy hn_privacy_join(hn_privacy a, hn_privacy b);

/* Gives a file the mode and group of the file at `replaced`, if there is one, and then takes
 * away what `privacy` forbids. Some file systems have no modes, so this cannot fail. */
void hn_privacy_apply_to(hn_privacy privacy, const char *path, const char *replaced);

#endif
