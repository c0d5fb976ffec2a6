/* Edits a classifier, optimizes it and saves it:  edit_model MODEL OUTPUT
 *
 * The first input is then called "pixels" and takes values up to 255, and the first output is
 * called "probabilities" and sums to 1. */
#include <stdio.h>

#include <hone/graph.h>

#define TRY(call)                     \
    do {                              \
        hone_status outcome = (call); \
        if (outcome != HONE_OK)       \
            return outcome;           \
    } while (0)

enum { FLOAT = 1 }; /* of TensorProto.DataType */

static hone_status rename_first(hone_model *model, hone_part part, const char *name,
                                hone_error *err)
{
    const char **names;
    size_t count;
    TRY(hone_model_names(model, part, &names, &count, err));
    hone_status status = hone_model_rename(model, count ? names[0] : "", name, err);
    hone_free((void *)names);
    return status;
}

static hone_status scale_input(hone_model *model, hone_error *err)
{
    const float scale = 1.0F / 255;
    const char *inputs[] = {"pixels", "pixel_scale"}, *outputs[] = {"scaled_pixels"};
    hone_node *node;
    TRY(rename_first(model, HONE_PART_INPUT, "pixels", err));
    TRY(hone_model_replace_input(model, "pixels", "scaled_pixels", NULL, NULL, err));
    TRY(hone_model_set_initializer(model, "pixel_scale", FLOAT, NULL, 0, &scale, sizeof scale,
                                   err));
    TRY(hone_node_new(&node, model, "", "Mul", "scale", inputs, 2, outputs, 1, err));
    return hone_model_add_nodes(model, &node, 1, err); /* it goes last, until a stage sorts */
}

static hone_status append_softmax(hone_model *model, hone_error *err)
{
    const char *inputs[] = {"raw_scores"}, *outputs[] = {"probabilities"};
    hone_node *node;
    TRY(rename_first(model, HONE_PART_OUTPUT, "probabilities", err));
    TRY(hone_model_replace_output(model, "probabilities", "raw_scores", NULL, NULL, err));
    TRY(hone_model_replace_input(model, "probabilities", "raw_scores", NULL, NULL, err));
    TRY(hone_node_new(&node, model, "", "Softmax", "softmax", inputs, 1, outputs, 1, err));
    TRY(hone_node_set_int(node, "axis", -1, err));
    return hone_model_add_nodes(model, &node, 1, err);
}

static hone_status optimize(hone_model *model, hone_error *err)
{
    hone_result *result;
    const char *summary;
    TRY(hone_optimize(model, NULL, &result, err));
    hone_status status = hone_result_render(result, HONE_FORMAT_TEXT, &summary, err);
    if (status == HONE_OK)
        fputs(summary, stdout);
    hone_result_free(result);
    return status;
}

static hone_status convert(hone_model *model, const char *path, hone_error *err)
{
    TRY(scale_input(model, err));
    TRY(append_softmax(model, err));
    TRY(optimize(model, err));
    return hone_model_save(model, path, NULL, err);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: edit_model MODEL OUTPUT\n", stderr);
        return 2;
    }
    hone_model *model;
    hone_error err;
    hone_status status = hone_model_open(&model, argv[1], &err);
    if (status == HONE_OK)
        status = convert(model, argv[2], &err);
    hone_model_free(model);
    if (status != HONE_OK)
        fprintf(stderr, "edit_model: %s\n", err.message);
    return status != HONE_OK;
}
