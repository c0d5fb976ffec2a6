/* Paths and folders. A path is UTF-8 on Windows too, where either slash separates its names. */
#ifndef HN_OS_PATH_H
#define HN_OS_PATH_H

#include "base/text.h"

#ifdef _WIN32
#define HN_ON_WINDOWS 1
#define HN_SEPARATORS "\\/" /* the system's own comes first */
typedef wchar_t hn_native_char;
#else
#define HN_ON_WINDOWS 0
#define HN_SEPARATORS "/"
typedef char hn_native_char;
#endif

static inline bool hn_is_separator(char c)
{
    return c == '/' || (HN_ON_WINDOWS && c == '\\');
}

/* How much of its start is "/", "C:\", "C:" or "\\server\share\". With none, it is relative. */
size_t hn_path_root_size(const char *path);

/* Whether Windows takes one of its names for a device or a stream: "CON", "a/nul.bin", "a:b". */
bool hn_path_is_reserved(const char *path);

const char *hn_path_name(const char *path);                    /* "a/b.onnx" gives "b.onnx" */
const char *hn_path_stem(hn_arena *arena, const char *path);   /* "b" */
const char *hn_path_folder(hn_arena *arena, const char *path); /* "a", or "." if there is none */
const char *hn_path_join(hn_arena *arena, const char *folder, const char *name);

/* Absolute, with every link followed. NULL if the file does not exist. */
const char *hn_path_resolve(hn_arena *arena, const char *path);

/* The same for its folder alone, so that a link keeps its own name. It need not exist. */
const char *hn_path_absolute(hn_arena *arena, const char *path);

/* In a form that another library can open. That is `path` itself, but for a long one on Windows. */
const char *hn_path_for_library(hn_arena *arena, const char *path);

/* The same in the system's own characters, as ONNX Runtime takes paths. */
const hn_native_char *hn_path_native(hn_arena *arena, const char *path);

/* How to get to `path` from `folder`, with forward slashes, which every system reads. It is
 * absolute if they share no folder but the root. */
const char *hn_path_relative(hn_arena *arena, const char *path, const char *folder);

typedef enum { HN_NO_FILE, HN_REGULAR_FILE, HN_FOLDER, HN_SPECIAL_FILE } hn_file_kind;

typedef struct hn_file_info {
    hn_file_kind kind;
    uint64_t device, inode; /* together they identify the file */
    uint64_t size;
    uint64_t modified; /* in nanoseconds */
} hn_file_info;

/* These follow links. */
hn_file_info hn_path_info(const char *path);
bool hn_path_exists(const char *path);
bool hn_path_is_folder(const char *path);
bool hn_path_leads_to(const char *path, hn_file_info file);

/* By their spelling alone, which on Windows is blind to case and to final dots. */
bool hn_path_spelled_alike(const char *a, const char *b);

/* Both exist and lead to one file, by any links. */
bool hn_path_same_file(const char *a, const char *b);

/* Wider: also if there is no file yet, but both would create the same one. */
bool hn_path_same_place(const char *a, const char *b);

/* Narrower: one name in one folder, so that replacing either replaces both. */
bool hn_path_same_entry(const char *a, const char *b);

bool hn_path_is_within(const char *path, const char *folder);

/* Fails if no file could be written there. It creates nothing. */
hone_status hn_check_writable(const char *path, hone_error *err);

/* The folder may exist already. The first also creates the folders above it. */
hone_status hn_folder_create(const char *path, hone_error *err);
hone_status hn_folder_create_one(const char *path, hone_error *err);

/* The names in a folder, sorted, without "." and "..". */
hone_status hn_folder_list(hn_arena *arena, const char *path, hn_strings *names, hone_error *err);

/* Adds the paths of the names that start with `prefix`, or nothing if it cannot list the folder. */
void hn_folder_find(hn_arena *arena, const char *folder, const char *prefix, hn_strings *paths);

#endif
