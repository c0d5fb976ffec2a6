/* What the views of a run over a folder share. */
#ifndef HN_COMMANDS_RUN_FOLDER_TEXT_H
#define HN_COMMANDS_RUN_FOLDER_TEXT_H

#include "commands/run/run.h"
#include "views/view.h"

/* The values that tell a model's rows apart: "cpu rgb", or with `named`, "device=cpu color=rgb". */
const char *hn_show_settings(const hn_text *out, const json_t *row, bool named);

hn_view hn_view_outputs_csv;

#endif
