/* The arrays of an .npz archive, or the one of an .npy file. */
#ifndef HN_DATA_FORMATS_NPZ_H
#define HN_DATA_FORMATS_NPZ_H

#include "data/formats/npy.h"

typedef struct hn_member {
    const char *key; /* "" for an .npy file */
    hn_stream stream;
} hn_member;

typedef struct hn_members {
    hn_member *items;
    size_t count, capacity;
} hn_members;

/* Tells the two by their content. Nothing is unpacked until it is read, and a large array never as
 * a whole. Messages do not name the file. */
hone_status hn_members_open(hn_arena *arena, hn_bytes file, hn_members *out, hone_error *err);

/* What an array of labels may be called, the likeliest first. */
#define HN_LABEL_KEYS "labels", "label", "targets", "target", "y"

#endif
