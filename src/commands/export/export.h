/* `hone export`, and finding the ONNX files that a model's ID or folder stands for. */
#ifndef HN_COMMANDS_EXPORT_EXPORT_H
#define HN_COMMANDS_EXPORT_EXPORT_H

#include "format/write_guard.h"
#include "options/options.h"
#include "views/view.h"

/* *path is the model's file, or the folder of its parts. It is `source` itself if that is neither a
 * folder nor an ID, so that opening it says what is wrong. */
hone_status hn_locate_model(hn_arena *arena, const char *source, const hn_options *options,
                            const char **path, hone_error *err);

typedef struct hn_export_request {
    const char *source, *output;
    const hn_options *options;
    const hn_write_guard *guard;
} hn_export_request;

hone_status hn_export(hn_arena *arena, hn_export_request request, json_t *result, hone_error *err);

hn_view hn_view_export;

#endif
