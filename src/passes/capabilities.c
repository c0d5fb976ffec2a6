#include "passes/capabilities.h"

#include "base/text.h"

const hn_capability_info hn_capabilities[HN_CAP_COUNT] = {
#define CAPABILITY(id, ...) [id] = {__VA_ARGS__},
#include "passes/capabilities.inc"
#undef CAPABILITY
};

hn_capability hn_capability_find(const char *name)
{
    int found = 0;
    while (found < HN_CAP_COUNT && !hn_spells_name(name, hn_capabilities[found].name))
        found++;
    return (hn_capability)found;
}
