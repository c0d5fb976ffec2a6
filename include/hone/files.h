/* Every call that writes a file goes through one guard. It replaces a file only if the caller named
 * that very file, hone wrote it and it is unchanged, or "overwrite" is set. It never
 * replaces what the work reads, except a model by one made from it. An output is no more readable
 * than the inputs. */
#ifndef HONE_FILES_H
#define HONE_FILES_H

#include "hone.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum hone_file_use {
    HONE_FILE_READ = 0,        /* a model, or a folder of models */
    HONE_FILE_WRITE = 1,       /* a result, or a compiled model */
    HONE_FILE_WRITE_MODEL = 2, /* a model made from the one that is read, which it may replace */
    HONE_FILE_APPEND = 3       /* a log, which the caller writes itself */
} hone_file_use;

typedef struct hone_file {
    const char *path; /* NULL for none */
    hone_file_use use;
    bool unnamed; /* the program chose the name, and not its user */
} hone_file;

/* Asks the guard before the work instead of after it. Fails if one of the files, or one that the
 * options name, could not be written, or if two would be written to one place. Otherwise a log
 * that is missing is created, empty. */
HONE_API hone_status hone_prepare_files(const hone_file *files, size_t count,
                                        const hone_options *options, hone_error *err);

/* For a model that was made from another outside the library, as by editing its bytes. Saving it
 * then spares the same files, and keeps them as private. */
HONE_API hone_status hone_model_inherit(hone_model *model, const hone_model *original,
                                        hone_error *err);

#ifdef __cplusplus
}
#endif

#endif
