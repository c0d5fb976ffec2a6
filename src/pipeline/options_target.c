#include "pipeline/setting.h"

typedef struct provider {
    const char *word, *name, *devices;
} provider;

/* The first for each device is the one that --device alone stands for. */
static const provider providers[] = {
    {"cpu", HN_CPU_PROVIDER, "cpu"},
    {"cuda", "CUDAExecutionProvider", "gpu"},
    {"qnn", "QNNExecutionProvider", "cpu, gpu or npu"},
    {"dml", "DmlExecutionProvider", "gpu or npu"},
    {"openvino", "OpenVINOExecutionProvider", "cpu, gpu or npu"},
    {"vitisai", "VitisAIExecutionProvider", "npu"},
    {"migraphx", "MIGraphXExecutionProvider", "gpu"},
    {"tensorrt", "TensorrtExecutionProvider", "gpu"},
    {"nvtensorrtrtx", "NvTensorRTRTXExecutionProvider", "gpu"},
    {"webgpu", "WebGpuExecutionProvider", "gpu"},
    {"coreml", "CoreMLExecutionProvider", "cpu, gpu or npu"},
    {"nnapi", "NnapiExecutionProvider", "cpu, gpu or npu"},
    {"xnnpack", "XnnpackExecutionProvider", "cpu"},
    {"rocm", "ROCMExecutionProvider", "gpu"},
};

static bool serves(const provider *p, const char *device)
{
    return !device || hn_streq(device, "auto") || strstr(p->devices, device);
}

static hone_status set_target(const hn_setting *s, const provider *p, const char *device)
{
    if (!serves(p, device))
        return hn_fail(s->err, HONE_ERROR_ARGUMENT,
                       "--ep %s runs on --device %s, not %s; drop one of the two", p->word,
                       p->devices, device);
    s->options->provider = p->name;
    s->options->device = device;
    return HONE_OK;
}

static hone_status choose_provider(const hn_setting *s, int *index)
{
    static const char suffix[] = "ExecutionProvider";
    char *name = hn_strdup(s->arena, s->value);
    if (hn_ends_with_nocase(name, suffix))
        name[strlen(name) - strlen(suffix)] = '\0';
    hn_setting shortened = *s;
    shortened.value = name;
    const char *words[HN_COUNT(providers)];
    for (size_t i = 0; i < HN_COUNT(providers); i++)
        words[i] = providers[i].word;
    return hn_choose_word(&shortened, words, HN_COUNT(words), index);
}

static hone_status set_reference_provider(const hn_setting *s)
{
    int index;
    HN_TRY(choose_provider(s, &index));
    s->options->reference_provider = providers[index].name;
    return HONE_OK;
}

static hone_status add_provider(const hn_setting *s)
{
    int index;
    HN_TRY(choose_provider(s, &index));
    HN_TRY(set_target(s, &providers[index], s->options->device));
    HN_PUSH(s->arena, s->options->target.providers, providers[index].name);
    return HONE_OK;
}

/* "all", or names between commas. */
static hone_status set_provider(const hn_setting *s)
{
    hn_target_choices *target = &s->options->target;
    if (hn_streq_nocase(s->value, "all")) {
        target->all = target->several = true;
        return HONE_OK;
    }
    hn_strings words = {0};
    hn_setting one = *s;
    one.field = &words;
    HN_TRY(hn_add_names(&one));
    for (size_t i = 0; i < words.count; i++) {
        one.value = words.items[i];
        HN_TRY(add_provider(&one));
    }
    target->several |= words.count > 1;
    return HONE_OK;
}

static hone_status set_device(const hn_setting *s)
{
    static const char *const devices[] = {"auto", "cpu", "gpu", "npu"};
    int index;
    HN_TRY(hn_choose_word(s, devices, HN_COUNT(devices), &index));
    bool named = s->options->target.providers.count > 0;
    const provider *p = providers;
    while (named ? !hn_streq(p->name, s->options->provider) : !serves(p, devices[index]))
        p++;
    return set_target(s, p, devices[index]);
}

const hn_option hn_target_options[] = {
    {"ep", .set = set_provider},
    {"device", .set = set_device},
    {"ep-options", hn_add_key_and_value, HN_FIELD(ep_options)},
    {"reference-ep", .set = set_reference_provider},
    {"ep-library", hn_add_string, HN_FIELD(target.libraries)},
    {"embed", hn_set_switch, HN_FIELD(target.embed)},
    {"no-validate", hn_set_switch, HN_FIELD(target.no_validate)},
    {0},
};
