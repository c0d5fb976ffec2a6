#include "base/map.h"

#include <xxhash.h>

typedef struct hn_map_entry {
    hn_bytes key; /* data is NULL in a free entry */
    uint64_t hash;
    void *value;
} entry;

uint64_t hn_hash(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

static entry *probe(const hn_map *map, hn_bytes key, uint64_t hash)
{
    for (size_t i = (size_t)hash;; i++) {
        entry *e = &map->entries[i & (map->capacity - 1)];
        if (!e->key.data || (e->hash == hash && hn_bytes_equal(e->key, key)))
            return e;
    }
}

void *hn_map_get(const hn_map *map, hn_bytes key)
{
    return map->count ? probe(map, key, hn_hash(key.data, key.size, 0))->value : NULL;
}

static void grow(hn_map *map)
{
    hn_map old = *map;
    size_t capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = HN_ARRAY(map->arena, entry, capacity);
    map->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key.data)
            *probe(map, old.entries[i].key, old.entries[i].hash) = old.entries[i];
    hn_arena_release(map->arena, old.entries);
}

void **hn_map_slot(hn_map *map, hn_bytes key)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    uint64_t hash = hn_hash(key.data, key.size, 0);
    entry *e = probe(map, key, hash);
    if (!e->key.data) {
        *e = (entry){{HN_COPY(map->arena, uint8_t, key.data, key.size), key.size}, hash, NULL};
        map->count++;
    }
    return &e->value;
}
