#include "hone/run.h"

#include "api/handles.h"

bool hone_model_uses_file(const hone_model *model, const char *path)
{
    for (size_t i = 0; model && path && i < model->current->files.count; i++) {
        if (hn_path_same_file(model->current->files.items[i]->path, path))
            return true;
    }
    return false;
}
