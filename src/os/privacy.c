#include "os/privacy.h"

hn_privacy hn_privacy_join(hn_privacy a, hn_privacy b)
{
    if (a.readers == HN_GROUP_READS && b.readers == HN_GROUP_READS && a.group != b.group)
        return (hn_privacy){.readers = HN_OWNER_READS};
    return a.readers > b.readers ? a : b;
}
