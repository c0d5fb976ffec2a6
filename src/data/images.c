#include "data/images.h"

#include <stdlib.h>

#include "base/map.h"

typedef struct {
    hn_arena *arena;
    hn_image_files *found;
    hn_map visited; /* folders, so that a link cannot lead round in a circle */
    size_t strays;
    const char *first_stray;
} search;

bool hn_is_image_name(const char *name)
{
    static const char *const extensions[] = {".jpg", ".jpeg", ".jpe", ".jfif", ".png"};
    for (size_t i = 0; i < HN_COUNT(extensions); i++)
        if (hn_ends_with_nocase(name, extensions[i]))
            return true;
    return false;
}

/* What file managers and archivers leave behind. */
static bool is_litter(const char *name)
{
    return name[0] == '.' || hn_streq(name, "__MACOSX") || hn_streq_nocase(name, "Thumbs.db") ||
           hn_streq_nocase(name, "desktop.ini");
}

static bool is_first_visit(search *s, const char *folder)
{
    const char *resolved = hn_path_resolve(s->arena, folder);
    void **visit = hn_map_slot(&s->visited, hn_bytes_of(resolved ? resolved : folder));
    bool first = !*visit;
    *visit = s;
    return first;
}

static hone_status search_folder(search *s, hn_image_file place, hone_error *err)
{
    hn_strings names = {0};
    if (is_first_visit(s, place.path))
        HN_TRY(hn_folder_list(s->arena, place.path, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (is_litter(name))
            continue;
        hn_image_file entry = {.path = hn_path_join(s->arena, place.path, name),
                               .name = place.name ? hn_path_join(s->arena, place.name, name) : name,
                               .folder = place.folder,
                               .position = s->found->count};
        if (hn_path_is_folder(entry.path)) {
            entry.folder = place.folder ? place.folder : name;
            HN_TRY(search_folder(s, entry, err));
        } else if (hn_is_image_name(name)) {
            HN_PUSH(s->arena, *s->found, entry);
        } else if (s->strays++ == 0) {
            s->first_stray = entry.name;
        }
    }
    return HONE_OK;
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
    search s = {arena, out, .visited = {.arena = arena}};
    HN_TRY(search_folder(&s, (hn_image_file){.path = path}, err));
    if (out->count == 0)
        return hn_fail(err, HONE_ERROR_DATA,
                       "the folder holds no JPEG or PNG images, and neither input_0.pb nor "
                       "test_data_set_N folders; name one that does, or an .npz or .npy file");
    if (s.strays)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "only JPEG and PNG images are read from '%s', which leaves out '%s'%s", path,
               s.first_stray, s.strays > 1 ? hn_format(arena, " and %zu more", s.strays - 1) : "");
    for (size_t i = 1; i < out->count; i++)
        if (out->items[i].folder == out->items[i - 1].folder)
            out->items[i].rank = out->items[i - 1].rank + 1;
    qsort(out->items, out->count, sizeof *out->items, by_turn);
    return HONE_OK;
}
