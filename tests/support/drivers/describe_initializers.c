/* Prints a model's dense initializers: type, whether the data stay in the file, last element. */
#include <stdio.h>

#include "format/format.h"

int main(int argc, char **argv)
{
    hn_model *model;
    hone_error err = {"give a model"};
    if (argc != 2 || hn_model_open(argv[1], &model, &err) != HONE_OK) {
        puts(err.message);
        return 2;
    }
    HN_EACH_INITIALIZER (value, model->graph) {
        const hn_tensor *tensor = value->initializer;
        if (tensor && tensor->count)
            printf("%s %s %s, ends in %g\n", value->name,
                   hn_type_string(model->arena, hn_type_of_tensor(model->arena, tensor)),
                   tensor->file ? "mapped" : "copied", hn_tensor_double(tensor, tensor->count - 1));
    }
    hn_model_free(model);
    return 0;
}
