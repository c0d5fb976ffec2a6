#include "commands/common/prepare.h"

#include "data/feedback.h"
#include "data/formats/readers.h"
#include "hub/files.h"

typedef struct job {
    hn_arena *arena;
    hn_preparing request;
    hn_options *options;
    const char *source, *own_task; /* the processor's folder or ID, and what an export has noted */
    bool is_stated;                /* the user asks for something that only the helper does */
    bool reads_data;               /* --input-data may be no tensors */
    hn_storage storage;
    hn_image_files pictures;
} job;

hn_preparing hn_preparing_to_quantize(const hn_model *model, const hn_options *options)
{
    const hn_input_options *inputs = &options->inputs;
    bool graded =
        options->budget.stated[HN_MEASURE_ACCURACY] || inputs->labels || inputs->hub.metric;
    bool is_float = hn_stays_float(options) || options->recipe.precision == HN_PRECISION_FP16;
    return (hn_preparing){model, .wants_data = graded || !is_float, graded};
}

static void look_around(job *j)
{
    hn_input_options *inputs = &j->options->inputs;
    const hn_model *models[] = {j->request.model, j->request.other};
    const char *id = NULL;
    for (size_t i = 0; i < HN_COUNT(models) && models[i]; i++) {
        inputs->processor =
            inputs->processor ? inputs->processor : hn_processor_beside(j->arena, models[i]);
        j->own_task = j->own_task ? j->own_task : hn_exported_task(models[i]);
        id = id ? id : hn_exported_id(models[i]);
    }
    if (inputs->data && !inputs->held && !hn_image_options_given(&inputs->image) &&
        (inputs->processor || j->own_task || j->is_stated))
        j->storage = hn_storage_of(j->arena, inputs->data);
    j->reads_data = j->storage != HN_OF_TENSORS;
    /* A model's own word must not name a folder here, nor reach the hub without need. */
    bool takes_id = id && (j->reads_data || j->is_stated) && hn_may_be_model_id(j->arena, id);
    j->source = inputs->hub.model_id ? inputs->hub.model_id
                : inputs->processor  ? inputs->processor
                : takes_id           ? id
                                     : NULL;
}

static void put_shape(json_t *parent, const char *name, const hn_type *type)
{
    json_t *sizes = hn_put_array(parent, name);
    for (int axis = 0; axis < type->shape.rank; axis++) {
        hn_dim size = type->shape.dims[axis];
        hn_put_int_or_null(sizes, NULL, hn_dim_is_fixed(size) ? size.constant : 0);
    }
}

/* A cache is left out of both, since the library feeds and judges it. */
static void put_interface(const job *j, json_t *question)
{
    const hn_model *model = j->request.model;
    hn_model_inputs all = hn_model_inputs_of(j->arena, model, &j->options->inputs.sizes);
    hn_feedbacks fed_back =
        hn_feedbacks_of(j->arena, model, &all, hn_budget_states(j->arena, &j->options->budget));
    json_t *inputs = hn_put_object(question, "inputs"),
           *outputs = hn_put_object(question, "outputs");
    for (const hn_model_input *input = all.items; input < all.items + all.count; input++)
        if (input->required && !hn_feedback_find(fed_back, input->name))
            put_shape(inputs, input->name, input->type);
    for (size_t i = 0; i < model->graph->outputs.count; i++) {
        const hn_graph_output *output = model->graph->outputs.items[i];
        const char *name = output->use.value->name;
        if (output->type && output->type->kind == HN_TYPE_TENSOR &&
            hn_dtype_is_real(output->type->dtype) && !hn_feedback_find(fed_back, name))
            put_shape(outputs, name, output->type);
    }
}

static void put_parts(const job *j, json_t *question)
{
    const char *path = j->request.model->path;
    hn_strings parts = hn_parts_in(j->arena, hn_path_folder(j->arena, path));
    size_t part = 0;
    while (part < parts.count && !hn_path_same_entry(parts.items[part], path))
        part++;
    hn_put_byte_strings(question, "parts", part < parts.count ? parts : (hn_strings){0});
    hn_put_int(question, "part", part < parts.count ? (int64_t)part : 0);
}

static json_t *question_for(const job *j)
{
    const hn_input_options *inputs = &j->options->inputs;
    const hn_hub_options *hub = &inputs->hub;
    json_t *question = hn_question(j->arena, "open");
    const char *const words[][2] = {{"task", hub->task},         {"own_task", j->own_task},
                                    {"split", hub->split},       {"subset", hub->subset},
                                    {"revision", hub->revision}, {"metric", hub->metric}};
    const char *const paths[][2] = {{"model", j->request.model->path},
                                    {"source", j->source},
                                    {"data", inputs->data},
                                    {"dataset", hub->dataset},
                                    {"labels", inputs->labels}};
    for (size_t i = 0; i < HN_COUNT(words); i++)
        hn_put_string(question, words[i][0], words[i][1]);
    for (size_t i = 0; i < HN_COUNT(paths); i++)
        hn_put_bytes(question, paths[i][0], paths[i][1]);
    json_t *pictures = hn_put_array(question, "pictures");
    for (size_t i = 0; i < j->pictures.count; i++)
        hn_put_bytes(pictures, NULL, j->pictures.items[i].path);
    hn_put_strings(question, "columns", hub->columns);
    hn_put_strings(question, "digested",
                   j->request.digested ? hn_processor_names() : (hn_strings){0});
    hn_put_int(question, "samples", inputs->samples);
    hn_put_int(question, "seed", inputs->seed);
    hn_put_int(question, "threads", j->options->target.threads);
    hn_put_bool(question, "reads_data", j->reads_data);
    hn_put_bool(question, "wants_data", j->request.wants_data);
    hn_put_bool(question, "graded", j->request.graded);
    hn_put_bool(question, "only_beside", !j->is_stated && !j->own_task);
    put_interface(j, question);
    put_parts(j, question);
    return question;
}

static bool is_sigmoid(const hn_graph *graph, const char *output)
{
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const hn_value *value = graph->outputs.items[i]->use.value;
        if (hn_streq(value->name, output))
            return value->producer && value->producer->op == HN_OP_Sigmoid;
    }
    return false;
}

/* A Sigmoid shows that classes do not exclude each other, whatever the task. */
static hn_strings take_outputs(const job *j, const json_t *outputs)
{
    hn_budget *budget = &j->options->budget;
    hn_strings names = {0};
    HN_EACH_JSON (output, outputs) {
        hn_stated_kind stated = {.output = hn_get_string(output, "name")};
        while (stated.kind + 1 < HN_KIND_COUNT &&
               !hn_streq(hn_kind_names[stated.kind], hn_get_string(output, "kind")))
            stated.kind++;
        if (stated.kind == HN_KIND_CLASSES && is_sigmoid(j->request.model->graph, stated.output))
            stated.kind = HN_KIND_PROBABILITIES;
        stated.picks_token = hn_get_bool(output, "picks_token");
        hn_kind own = hn_budget_kind(budget, stated.output);
        if (!j->options->no_verify && (own == HN_KIND_COUNT || own == stated.kind))
            HN_PUSH(j->arena, budget->kinds, stated);
        HN_PUSH(j->arena, names, stated.output);
    }
    return names;
}

static void take_answer(const job *j, hn_helper *helper, const json_t *answer)
{
    hn_input_options *inputs = &j->options->inputs;
    hn_strings outputs = take_outputs(j, hn_get(answer, "outputs"));
    inputs->processor = hn_get_bytes(j->arena, hn_get(answer, "folder"));
    if (!hn_get(answer, "count"))
        return;
    const json_t *metric = hn_get(answer, "metric");
    hn_prepared_samples prepared = {helper,
                                    j->request.model->path,
                                    hn_get_string(answer, "task"),
                                    hn_get_string(answer, "place"),
                                    hn_get_optional(answer, "digest"),
                                    (size_t)hn_get_int(answer, "count"),
                                    (size_t)hn_get_int(answer, "typical"),
                                    hn_get_bool(answer, "of_pictures") ? j->pictures.items : NULL,
                                    {hn_get_optional(metric, "name"),
                                     hn_get_optional(metric, "title"),
                                     hn_get_bool(metric, "is_relative")},
                                    outputs};
    inputs->prepared = HN_COPY(j->arena, hn_prepared_samples, &prepared, 1);
    inputs->data = inputs->data ? inputs->data : prepared.source;
    size_t count = hn_prepared_count(inputs);
    hn_log(&j->options->logger, HONE_LOG_INFO, "data", "%zu sample%s from %s, prepared for %s",
           count, count == 1 ? "" : "s", prepared.source, prepared.task);
}

/* Samples that the library can read itself do not wait for Python, as long as no flag needs it. */
static bool can_do_without(const job *j, const hn_helper *helper, hone_status status)
{
    const hn_input_options *inputs = &j->options->inputs;
    if (inputs->hub.dataset || inputs->hub.metric || (j->own_task && j->pictures.count))
        return false;
    if (!j->is_stated)
        return status == HONE_ERROR_NO_RUNTIME && (inputs->data || !hn_helper_has_spoken(helper));
    return j->request.by_config && !j->reads_data && (inputs->data || !j->request.wants_data);
}

static hone_status refuse_idle_flags(const hn_input_options *inputs, hone_error *err)
{
    const hn_hub_options *hub = &inputs->hub;
    const char *of_set = hub->split      ? "split"
                         : hub->subset   ? "dataset-name"
                         : hub->revision ? "dataset-revision"
                                         : NULL;
    if (of_set && !hn_is_of_data_set(inputs))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--%s is for a data set; add --dataset, or drop it", of_set);
    if ((hub->columns.count || hub->metric) && !inputs->prepared)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--%s is for text, pictures or sound that hone prepares, and the samples "
                       "are none; see --model-id and --task",
                       hub->metric ? "metric" : "column");
    return HONE_OK;
}

hone_status hn_prepare_samples(hn_arena *arena, hn_preparing request, hn_options *options,
                               hone_error *err)
{
    hn_input_options *inputs = &options->inputs;
    const hn_hub_options *hub = &inputs->hub;
    job j = {arena, request, options,
             .is_stated = hub->task || hub->model_id || hub->dataset || hub->metric};
    if (hub->dataset && inputs->data)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "give --dataset or --input-data, not both");
    if ((hub->dataset || (hub->model_id && !request.by_config)) &&
        hn_image_options_given(&inputs->image))
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "the model's own processor prepares the pictures, so drop --resize, --color, "
            "--layout, --scale, --mean and --std");
    look_around(&j);
    if (!j.is_stated && !j.own_task && !(j.source && j.reads_data))
        return refuse_idle_flags(inputs, err);
    HN_TRY(hn_sizes_check(&inputs->sizes, request.model, err));
    if (j.storage == HN_OF_FILES &&
        hn_images_find(arena, inputs->data, NULL, &j.pictures, NULL) != HONE_OK)
        j.pictures.count = 0; /* the folder may hold sounds or texts */
    hn_helper *helper = hn_helper_new(arena, options->children.python, &options->logger);
    hn_answer answer;
    hone_error why;
    hone_status status = hn_ask(helper, arena, question_for(&j), NULL, &answer, &why);
    if (status == HONE_OK)
        take_answer(&j, helper, answer.fields);
    else if (!can_do_without(&j, helper, status))
        return hn_fail(err, status, "%s", why.message);
    else if (j.is_stated || j.pictures.count)
        hn_log(&options->logger, HONE_LOG_WARNING, "data", "going on without the %s: %s",
               j.is_stated ? "config's task and model_id" : "processor beside the model",
               why.message);
    return refuse_idle_flags(inputs, err);
}
