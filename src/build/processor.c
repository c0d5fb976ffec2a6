#include "build/processor.h"

#include "hub/files.h"
#include "os/file.h"

/* The user's own copy stays the user's, so no later build removes it. */
static bool is_there(const hn_build_folder *folder, const char *name, const char *source)
{
    const char *path = hn_path_join(folder->arena, folder->path, name);
    const hn_mapping *file;
    return hn_file_map(folder->arena, source, &file, NULL) == HONE_OK &&
           hn_file_matches(path, hn_file_print_of(folder->arena, name, file->bytes)) &&
           !hn_build_folder_made(folder, name, path);
}

hone_status hn_plan_processor(const hn_build_folder *folder, const char *source, hn_processor *out,
                              hone_error *err)
{
    hn_strings names = hn_processor_files(folder->arena, source);
    hn_put_strings(folder->manifest.document, "processor_files", names);
    *out = (hn_processor){.folder = source};
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (is_there(folder, name, hn_path_join(folder->arena, source, name)))
            continue;
        HN_TRY(hn_build_folder_check(folder, name, err));
        HN_PUSH(folder->arena, out->to_copy, name);
    }
    return HONE_OK;
}

hone_status hn_write_processor(hn_build_folder *folder, const hn_processor *processor,
                               hone_error *err)
{
    for (size_t i = 0; i < processor->to_copy.count; i++) {
        const char *name = processor->to_copy.items[i];
        HN_TRY(hn_build_folder_copy(folder, name,
                                    hn_path_join(folder->arena, processor->folder, name), err));
    }
    return HONE_OK;
}
