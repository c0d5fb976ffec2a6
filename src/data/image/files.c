#include "data/image/files.h"

#include <stdlib.h>

#include "data/image/picture.h"
#include "data/walk.h"
#include "format/recognize.h"
#include "os/file.h"

bool hn_is_image_name(const char *name)
{
    static const char *const extensions[] = {HN_PICTURE_EXTENSIONS};
    for (size_t i = 0; i < HN_COUNT(extensions); i++)
        if (hn_ends_with_nocase(name, extensions[i]))
            return true;
    return false;
}

/* Images of one subfolder share its name, as one pointer. */
static void add_image(hn_arena *arena, const char *root, const char *name, hn_image_files *found)
{
    hn_image_file image = {hn_path_join(arena, root, name), name, .position = found->count};
    const char *slash = strchr(name, '/');
    if (slash)
        image.folder = hn_format(arena, "%.*s", (int)(slash - name), name);
    const char *last = found->count ? found->items[found->count - 1].folder : NULL;
    if (slash && last && hn_streq(last, image.folder))
        image.folder = last;
    HN_PUSH(arena, *found, image);
}

/* A file with an image's name counts whatever it holds, so that a damaged one is not passed over.
 * *other is what some other file is, if hone knows. */
static bool is_image(const char *folder, const char *name, const char **other)
{
    if (hn_is_image_name(name))
        return true;
    hn_arena *scratch = hn_arena_new();
    const hn_mapping *file;
    bool is_there =
        hn_file_map(scratch, hn_path_join(scratch, folder, name), &file, NULL) == HONE_OK;
    bool is_picture = is_there && hn_is_picture(file->bytes);
    *other = is_there && !is_picture ? hn_name_foreign_data(file->bytes) : NULL;
    hn_arena_free(scratch);
    return is_picture;
}

static int by_turn(const void *a, const void *b)
{
    const hn_image_file *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    return (x->position > y->position) - (x->position < y->position);
}

hone_status hn_images_find(hn_arena *arena, const char *path, const hn_logger *logger,
                           hn_image_files *out, hone_error *err)
{
    *out = (hn_image_files){0};
    if (!hn_path_is_folder(path)) {
        HN_PUSH(arena, *out, (hn_image_file){.path = path, .name = hn_path_name(path)});
        return HONE_OK;
    }
    hn_strings names, strays = {0};
    HN_TRY(hn_folder_walk(arena, path, &names, err));
    const char *foreign = NULL;
    for (size_t i = 0; i < names.count; i++) {
        const char *other = NULL;
        if (is_image(path, names.items[i], &other))
            add_image(arena, path, names.items[i], out);
        else
            HN_PUSH(arena, strays, names.items[i]);
        if (other && !foreign)
            foreign = hn_format(arena, "'%s': %s", names.items[i], other);
    }
    if (out->count == 0 && foreign)
        return hn_fail(err, HONE_ERROR_DATA, "the folder holds nothing that hone reads; %s",
                       foreign);
    if (out->count == 0)
        return HONE_OK;
    if (strays.count)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "only " HN_PICTURE_FORMATS " images are read from '%s', which leaves out '%s'%s",
               path, strays.items[0],
               strays.count > 1 ? hn_format(arena, " and %zu more", strays.count - 1) : "");
    for (size_t i = 1; i < out->count; i++)
        if (out->items[i].folder == out->items[i - 1].folder)
            out->items[i].rank = out->items[i - 1].rank + 1;
    qsort(out->items, out->count, sizeof *out->items, by_turn);
    return HONE_OK;
}
