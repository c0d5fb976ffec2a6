#include "build/fingerprint.h"

#include "os/file.h"
#include "os/path.h"

const char *hn_show_hash(hn_arena *arena, uint64_t hash)
{
    return hn_format(arena, "%016llx", (unsigned long long)hash);
}

const char *hn_hash_document(hn_arena *arena, const json_t *document)
{
    const char *text = hn_document_print(arena, document);
    return hn_show_hash(arena, hn_hash(text, strlen(text), 0));
}

hn_file_print hn_file_print_of(hn_arena *arena, const char *name, hn_bytes content)
{
    return (hn_file_print){name, (int64_t)content.size,
                           hn_show_hash(arena, hn_hash(content.data, content.size, 0))};
}

void hn_put_file_print(json_t *files, hn_file_print print)
{
    json_t *file = hn_put_object(files, NULL);
    hn_put_string(file, "name", print.name);
    hn_put_int(file, "bytes", print.bytes);
    hn_put_string(file, "xxh3_64", print.hash);
}

bool hn_file_matches(const char *path, hn_file_print print)
{
    hn_arena *scratch = hn_arena_new();
    const hn_mapping *found;
    bool same = hn_file_map(scratch, path, &found, NULL) == HONE_OK &&
                (int64_t)found->bytes.size == print.bytes &&
                hn_streq(hn_file_print_of(scratch, print.name, found->bytes).hash, print.hash);
    hn_arena_free(scratch);
    return same;
}

static uint64_t hash_input(const hn_entry *entry, uint64_t hash)
{
    const hn_tensor *tensor = entry->datum.tensor;
    hash = hn_hash(entry->name, strlen(entry->name), hash + tensor->dtype);
    hash = hn_hash(tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims, hash);
    if (tensor->dtype != HN_STRING)
        return hn_hash(tensor->data, tensor->size, hash);
    for (size_t i = 0; i < tensor->count; i++)
        hash = hn_hash(tensor->strings[i].data, tensor->strings[i].size, hash);
    return hash;
}

uint64_t hn_hash_samples(const hn_held_samples *held)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < held->records.count; i++) {
        const hn_record *record = &held->records.items[i];
        for (size_t k = 0; k < record->count; k++)
            hash = hash_input(&record->items[k], hash);
    }
    return hash;
}

typedef struct walk {
    hn_arena *arena;
    const char *skipped;
    const hn_logger *logger;
    hn_map folders; /* those seen, since links may lead in circles */
    uint64_t hash;
} walk;

static void hash_file(walk *w, const char *path)
{
    hn_cancel_point(w->logger);
    hn_arena *scratch = hn_arena_new();
    const hn_mapping *file;
    if (hn_file_map(scratch, path, &file, NULL) == HONE_OK)
        w->hash = hn_hash(file->bytes.data, file->bytes.size, w->hash);
    hn_arena_free(scratch);
}

static void hash_entry(walk *w, const char *path)
{
    if (!hn_path_is_folder(path)) {
        hash_file(w, path);
        return;
    }
    const char *resolved = hn_path_resolve(w->arena, path);
    void **seen = hn_map_slot(&w->folders, hn_bytes_of(resolved ? resolved : path));
    hn_strings names;
    if (*seen || hn_folder_list(w->arena, path, &names, NULL) != HONE_OK)
        return;
    *seen = w;
    for (size_t i = 0; i < names.count; i++) {
        const char *inner = hn_path_join(w->arena, path, names.items[i]);
        if (hn_path_same_file(inner, w->skipped))
            continue;
        w->hash = hn_hash(names.items[i], strlen(names.items[i]), w->hash);
        hash_entry(w, inner);
    }
}

uint64_t hn_hash_path(const char *path, const char *skipped, const hn_logger *logger, uint64_t seed)
{
    hn_arena *scratch = hn_arena_new();
    walk w = {scratch, skipped, logger, {.arena = scratch}, seed};
    hash_entry(&w, path);
    hn_arena_free(scratch);
    return w.hash;
}
