/* Records are passed around, and should not show how their maker's disk is laid out. */
#ifndef HN_COMMANDS_COMMON_DROP_FOLDERS_H
#define HN_COMMANDS_COMMON_DROP_FOLDERS_H

#include "base/document.h"

/* Cuts each absolute path of this machine down to its last name, also within a message. A node's
 * name such as "/encoder/Add" stays, since no such file is there. */
void hn_drop_folders(json_t *document);

#endif
