#include "os/file.h"

bool hn_mapping_is_current(const hn_mapping *mapping)
{
    return hn_path_leads_to(mapping->path, mapping->info);
}

hone_status hn_mapping_check(const hn_mapping *mapping, hone_error *err)
{
    hn_file_info then = mapping->info, now = hn_path_info(mapping->path);
    if ((now.size == then.size && now.modified == then.modified) || !hn_mapping_is_current(mapping))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO,
                   "'%s' was %s while hone had it open; try again once nothing writes to it",
                   mapping->path, now.size < then.size ? "cut short" : "changed");
}
