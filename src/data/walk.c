#include "data/walk.h"

#include "base/map.h"

typedef struct {
    hn_arena *arena;
    hn_strings *found;
    hn_map visited; /* folders, so that a link cannot lead round in a circle */
} walk;

static bool is_litter(const char *name)
{
    return name[0] == '.' || hn_streq(name, "__MACOSX") || hn_streq_nocase(name, "Thumbs.db") ||
           hn_streq_nocase(name, "desktop.ini");
}

static bool is_first_visit(walk *w, const char *folder)
{
    const char *resolved = hn_path_resolve(w->arena, folder);
    void **visit = hn_map_slot(&w->visited, hn_bytes_of(resolved ? resolved : folder));
    bool first = !*visit;
    *visit = w;
    return first;
}

/* `prefix` is NULL at the top. */
static hone_status descend(walk *w, const char *folder, const char *prefix, hone_error *err)
{
    hn_strings names = {0};
    if (is_first_visit(w, folder))
        HN_TRY(hn_folder_list(w->arena, folder, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i], *path = hn_path_join(w->arena, folder, name);
        if (is_litter(name))
            continue;
        name = prefix ? hn_format(w->arena, "%s/%s", prefix, name) : name;
        if (hn_path_is_folder(path))
            HN_TRY(descend(w, path, name, err));
        else
            HN_PUSH(w->arena, *w->found, name);
    }
    return HONE_OK;
}

hone_status hn_folder_walk(hn_arena *arena, const char *folder, hn_strings *names, hone_error *err)
{
    *names = (hn_strings){0};
    return descend(&(walk){arena, names, .visited = {.arena = arena}}, folder, NULL, err);
}
