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

hone_status hn_draft_publish(hn_draft *draft, hone_error *err)
{
    return hn_draft_publish_all(&draft, 1, err);
}

hone_status hn_file_write(const char *path, hn_bytes content, hn_privacy privacy, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_draft *draft;
    hone_status status = hn_draft_open(scratch, path, privacy, &draft, err);
    if (status == HONE_OK) {
        hn_draft_write(draft, content.data, content.size);
        status = hn_draft_publish(draft, err);
    }
    hn_arena_free(scratch);
    return status;
}
