/* A hash map from byte strings to pointers. It has no iteration, so no output can come to depend
 * on its order. Start with `hn_map map = {.arena = arena}`. */
#ifndef HN_BASE_MAP_H
#define HN_BASE_MAP_H

#include "base/text.h"

typedef struct hn_map {
    hn_arena *arena;
    struct hn_map_entry *entries;
    size_t count, capacity;
} hn_map;

/* NULL if the key is absent. */
void *hn_map_get(const hn_map *map, hn_bytes key);

/* Where the key's value is kept, NULL at first. A new key is copied. Valid until the next call. */
void **hn_map_slot(hn_map *map, hn_bytes key);

/* The bytes of a variable as a key, such as a pointer or a hash. */
#define HN_KEY(variable) ((hn_bytes){(const uint8_t *)&(variable), sizeof(variable)})

uint64_t hn_hash(const void *data, size_t size, uint64_t seed);

#endif
