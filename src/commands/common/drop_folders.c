#include "commands/common/drop_folders.h"

#include "os/path.h"

/* Such text may come from a model, and asking whether it exists would log in to that server. */
static bool is_on_a_server(const char *text)
{
    return HN_ON_WINDOWS && hn_is_separator(text[0]) && hn_is_separator(text[1]);
}

/* How much of the text at `path` names a folder below the root, with its last slash. */
static size_t folder_size(char *path)
{
    size_t size = 0, root = hn_path_root_size(path);
    if (!root || !hn_is_separator(path[root - 1]))
        return 0;
    if (is_on_a_server(path)) {
        for (size_t i = 0, quoted = strcspn(path, "'\""); i < quoted; i++)
            size = hn_is_separator(path[i]) ? i + 1 : size;
        return size;
    }
    for (char *slash = path + root - 1; (slash = strpbrk(slash + 1, HN_SEPARATORS));
         size = (size_t)(slash - path) + 1) {
        char kind = *slash;
        *slash = '\0';
        bool exists = hn_path_is_folder(path);
        *slash = kind;
        if (!exists)
            break;
    }
    return size;
}

static void drop_from_string(hn_arena *arena, json_t *string)
{
    const char *text = json_string_value(string);
    if (!strpbrk(text, HN_SEPARATORS) ||
        (!strchr(text, ' ') && !is_on_a_server(text) && !hn_path_exists(text)))
        return;
    char *copy = hn_strdup(arena, text), *end = copy;
    for (size_t i = 0; text[i]; i++) {
        if (i == 0 || strchr(" '\"=([", text[i - 1]))
            i += folder_size(copy + i);
        if (!text[i])
            break;
        *end++ = text[i];
    }
    *end = '\0';
    if (!hn_streq(copy, text) && json_string_set_nocheck(string, copy) != 0)
        hn_out_of_memory();
}

static void drop_from(hn_arena *arena, json_t *value)
{
    const char *key;
    json_t *member;
    if (json_is_string(value))
        drop_from_string(arena, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        drop_from(arena, json_array_get(value, i));
    json_object_foreach (value, key, member)
        if (!hn_streq(key, "recipe")) /* it is obeyed, and not only read */
            drop_from(arena, member);
}

void hn_drop_folders(json_t *document)
{
    hn_arena *scratch = hn_arena_new();
    drop_from(scratch, document);
    hn_arena_free(scratch);
}
