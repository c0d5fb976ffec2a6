/* The types of options that have a syntax of their own. */
#include <math.h>

#include "base/number.h"
#include "options/capabilities.h"
#include "options/setting.h"
#include "passes/winml_names.h"
#include "rewrite/syntax.h"

/* Splits NAME=REST at the last '=', since a name may hold one. NULL if there is no name. */
static const char *split_pair(const hn_setting *s, const char **rest)
{
    const char *equals = strrchr(s->value, '=');
    if (!equals || equals == s->value)
        return NULL;
    *rest = equals + 1;
    return hn_format(s->arena, "%.*s", (int)(equals - s->value), s->value);
}

/* Providers and devices */

static const char *const devices[] = {"auto", "cpu", "gpu", "npu"};

hone_status hn_check_device(const char *name, const char *device, hone_error *err)
{
    const hn_known_provider *known = hn_known_provider_named(name);
    if (hn_known_provider_serves(known, device))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "--ep %s runs on --device %s, not %s; drop one of the two", known->word,
                   known->devices, device);
}

/* A full name that hone does not know may be a plugin's, and is kept as it is spelled. */
static hone_status set_one_provider(const hn_setting *s)
{
    char *word = hn_strdup(s->arena, s->value);
    size_t size = strlen(word), suffix = strlen(HN_PROVIDER_SUFFIX);
    bool is_full = size > suffix && hn_ends_with_nocase(word, HN_PROVIDER_SUFFIX);
    if (is_full)
        word[size - suffix] = '\0';
    hn_setting shortened = *s;
    shortened.value = word;
    const char **words = HN_ARRAY(s->arena, const char *, hn_known_provider_count);
    for (size_t i = 0; i < hn_known_provider_count; i++)
        words[i] = hn_known_providers[i].word;
    int index;
    hone_status status = hn_choose_word(&shortened, words, hn_known_provider_count, &index);
    *(const char **)s->field =
        status == HONE_OK ? hn_known_providers[index].name : hn_strdup(s->arena, s->value);
    return is_full ? HONE_OK : status;
}

/* Names between commas, of which one may be "all". */
static hone_status set_providers(const hn_setting *s)
{
    hn_target_options *target = &s->options->target;
    hn_strings words = {0}, names = {0};
    HN_TRY(hn_split_names(s, &words));
    hn_setting one = *s;
    bool all = false;
    for (size_t i = 0; i < words.count; i++) {
        one.value = words.items[i];
        if (hn_streq_nocase(one.value, "all")) {
            all = true;
            continue;
        }
        HN_TRY(set_one_provider(&one));
        HN_TRY(hn_check_device(target->provider, target->device, s->err));
        hn_strings_add_once(s->arena, &names, target->provider);
        hn_strings_add_once(s->arena, &target->providers, target->provider);
    }
    target->all |= all;
    target->several = all || names.count > 1;
    return HONE_OK;
}

static void show_providers(hn_showing *s)
{
    const hn_target_options *target = &s->options->target;
    hn_text list = {.arena = s->arena};
    hn_text_add(&list, target->all ? "all," : "");
    for (size_t i = 0; i < target->providers.count; i++)
        hn_text_printf(&list, "%s,", target->providers.items[i]);
    if (list.size)
        HN_PUSH(s->arena, s->values, hn_text_string(&list));
    if (list.size && !target->several)
        hn_show_text(s);
}

const char *hn_usual_provider(const char *device)
{
    const hn_known_provider *known = hn_known_providers;
    while (!hn_known_provider_serves(known, device))
        known++;
    return known->name;
}

/* Alone, it stands for the first known provider of that device, until hn_target_resolve(). */
static hone_status set_device(const hn_setting *s)
{
    hn_target_options *target = &s->options->target;
    int index;
    HN_TRY(hn_choose_word(s, devices, HN_COUNT(devices), &index));
    target->device = devices[index];
    for (size_t i = 0; i < target->providers.count; i++)
        HN_TRY(hn_check_device(target->providers.items[i], target->device, s->err));
    if (!target->providers.count)
        target->provider = hn_usual_provider(target->device);
    return HONE_OK;
}

static hone_status set_reference_device(const hn_setting *s)
{
    int index;
    HN_TRY(hn_choose_word(s, devices, HN_COUNT(devices), &index));
    *(const char **)s->field = index ? devices[index] : NULL;
    return HONE_OK;
}

static hone_status add_provider_setting(const hn_setting *s)
{
    const char *equals = strchr(s->value, '=');
    return equals && equals != s->value
               ? hn_add_text(s)
               : hn_refuse_setting(s, "a key and a value, such as device_id=0");
}

/* Inputs */

static hone_status add_dim(const hn_setting *s)
{
    const char *size;
    hn_fixed_dim dim = {.name = split_pair(s, &size)};
    if (!dim.name || !hn_is_integer_between(size, 0, INT32_MAX, &dim.size))
        return hn_refuse_setting(s, "a name and a size, such as batch=1");
    HN_PUSH(s->arena, s->options->inputs.sizes.dims, dim);
    return HONE_OK;
}

static void show_dims(hn_showing *s)
{
    const hn_sizes *sizes = s->field;
    for (size_t i = 0; i < sizes->dims.count; i++)
        HN_PUSH(s->arena, s->values,
                hn_format(s->arena, "%s=%lld", sizes->dims.items[i].name,
                          (long long)sizes->dims.items[i].size));
}

static hone_status add_shape(const hn_setting *s)
{
    static const char example[] = "an input and its sizes, such as image=1x3x224x224";
    const char *at;
    const char *input = split_pair(s, &at);
    if (!input)
        return hn_refuse_setting(s, example);
    HN_VEC(int64_t) dims = {0};
    do {
        int64_t size;
        at = hn_read_int(at, &size);
        if (!at || size < 0 || size > INT32_MAX || (*at && !strchr("xX,", *at)))
            return hn_refuse_setting(s, example);
        HN_PUSH(s->arena, dims, size);
    } while (*at++);
    HN_PUSH(s->arena, s->options->inputs.sizes.shapes,
            (hn_fixed_shape){input, (int)dims.count, dims.items});
    return HONE_OK;
}

static void show_shapes(hn_showing *s)
{
    const hn_sizes *sizes = s->field;
    for (size_t i = 0; i < sizes->shapes.count; i++) {
        const hn_fixed_shape *shape = &sizes->shapes.items[i];
        hn_text text = {.arena = s->arena};
        hn_text_add(&text, shape->input);
        for (int axis = 0; axis < shape->rank; axis++)
            hn_text_printf(&text, "%c%lld", axis ? 'x' : '=', (long long)shape->dims[axis]);
        HN_PUSH(s->arena, s->values, hn_text_string(&text));
    }
}

static hone_status set_samples(const hn_setting *s)
{
    if (s->options->inputs.held)
        return hn_fail(s->err, HONE_ERROR_ARGUMENT, HN_SAMPLES_TWICE);
    return hn_set_text(s);
}

/* Each is a decimal, or a quotient as in 1/255. A list copied from Python may keep its brackets.
 * With a `least` of 1 the numbers are positive. */
static hone_status set_channels(const hn_setting *s)
{
    static const char between[] = ", []()";
    hn_channel_numbers *numbers = s->field;
    numbers->count = 0;
    const char *at = s->value;
    while (at && *(at += strspn(at, between)) && numbers->count < 3) {
        double above = NAN, below = 1;
        at = hn_read_real(at, &above);
        if (at && *at == '/')
            at = hn_read_real(at + 1, &below);
        double number = numbers->items[numbers->count++] = below > 0 ? above / below : NAN;
        if (at && (!strchr(between, *at) || !isfinite(number) || (s->option->least && number <= 0)))
            at = NULL;
    }
    if (at && !*at && (numbers->count == 1 || numbers->count == 3))
        return HONE_OK;
    return hn_refuse_setting(s, s->option->least
                                    ? "one number above 0 or three, such as 0.2,0.2,1/255"
                                    : "one number or three, such as 0.485,0.456,0.406");
}

static void show_channels(hn_showing *s)
{
    const hn_channel_numbers *numbers = s->field;
    hn_text text = {.arena = s->arena};
    for (int i = 0; i < numbers->count; i++)
        hn_text_printf(&text, "%s,", hn_show_real(s->arena, numbers->items[i]));
    if (text.size)
        HN_PUSH(s->arena, s->values, hn_text_string(&text));
}

/* Judging and timing */

static hone_status add_output_kind(const hn_setting *s)
{
    hn_setting word = *s;
    const char *output = split_pair(s, &word.value);
    if (!output)
        return hn_refuse_setting(s, "an output and its kind, such as logits=classes");
    int kind;
    HN_TRY(hn_choose_word(&word, hn_kind_names, HN_KIND_COUNT, &kind));
    HN_PUSH(s->arena, s->options->budget.kinds, (hn_stated_kind){output, .kind = (hn_kind)kind});
    return HONE_OK;
}

static void show_output_kinds(hn_showing *s)
{
    const hn_budget *budget = s->field;
    for (size_t i = 0; i < budget->kinds.count; i++)
        HN_PUSH(s->arena, s->values,
                hn_format(s->arena, "%s=%s", budget->kinds.items[i].output,
                          hn_kind_names[budget->kinds.items[i].kind]));
}

static hone_status add_batch_sizes(const hn_setting *s)
{
    hn_batch_sizes *sizes = s->field;
    const char *at = s->value;
    do {
        int64_t size;
        at = hn_read_int(at + strspn(at, " "), &size);
        if (!at || (*at && *at != ',') || size < 1 || size > 1000000)
            return hn_refuse_setting(s, "sizes from 1 to 1000000 between commas, as in 1,4,8");
        bool known = false;
        for (size_t i = 0; i < sizes->count; i++)
            known |= sizes->items[i] == size;
        if (!known)
            HN_PUSH(s->arena, *sizes, size);
    } while (*at++);
    return HONE_OK;
}

static void show_batch_sizes(hn_showing *s)
{
    const hn_batch_sizes *sizes = s->field;
    for (size_t i = 0; i < sizes->count; i++)
        HN_PUSH(s->arena, s->values, hn_format(s->arena, "%lld", (long long)sizes->items[i]));
}

bool hn_is_gpu_choice(const char *name, const char *value)
{
    return hn_streq(name, "device") &&
           (hn_streq(value, HN_ANY_GPU) || hn_streq(value, HN_FAST_GPU) ||
            hn_streq(value, HN_FRUGAL_GPU));
}

static hone_status add_variation(const hn_setting *s)
{
    static const char *const names[] = {"device", "ep", "bind", "color", "layout", "threads"};
    const char *equals = strchr(s->value, '=');
    if (!equals)
        return hn_refuse_setting(s, "a flag and its values, such as color=rgb,bgr");
    hn_setting part = *s;
    part.value = hn_format(s->arena, "%.*s", (int)(equals - s->value), s->value);
    int index;
    HN_TRY(hn_choose_word(&part, names, HN_COUNT(names), &index));
    hn_variation *variation = HN_NEW(s->arena, hn_variation);
    *variation = (hn_variation){names[index], .earlier = s->options->run.variations};
    for (const hn_variation *other = variation->earlier; other; other = other->earlier)
        if (other->name == variation->name)
            return hn_fail(s->err, HONE_ERROR_ARGUMENT,
                           "--each %s is given twice; put its values in one list", other->name);
    part.value = equals + 1;
    HN_TRY(hn_split_names(&part, &variation->values));
    for (size_t i = 0; i < variation->values.count; i++) {
        const char *value = variation->values.items[i];
        hn_options tried = hn_default_options;
        if (!hn_streq(value, HN_UNVARIED) && !hn_is_gpu_choice(variation->name, value))
            HN_TRY(hn_options_set(&tried, s->arena, variation->name, value, s->err));
    }
    s->options->run.variations = variation;
    return HONE_OK;
}

/* Optimizing */

/* One of winml's names becomes the capabilities that do its work, which may be none. */
static hone_status add_capability(const hn_setting *s)
{
    hn_optimize_options *optimize = s->field;
    hn_capability_choice choice = {.enabled = hn_streq(s->option->name, "enable")};
    const hn_winml_name *foreign = hn_winml_name_find(s->value);
    if (!foreign) {
        HN_TRY(hn_find_capability(s->value, &choice.capability, s->err));
        HN_PUSH(s->arena, optimize->capabilities, choice);
        return HONE_OK;
    }
    if (choice.enabled && foreign->advice)
        return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--enable-%s: hone has no such rewrite; %s",
                       s->value, foreign->advice);
    if (!foreign->count && !foreign->advice)
        HN_PUSH(s->arena, optimize->left_to_runtime, foreign->name);
    for (int i = 0; i < foreign->count; i++) {
        choice.capability = foreign->capabilities[i];
        HN_PUSH(s->arena, optimize->capabilities, choice);
    }
    return HONE_OK;
}

/* The text of a user's rule is its name too. */
static hone_status add_rule(const hn_setting *s)
{
    enum { MOST_RULES = 256 };
    const char *text = hn_strdup(s->arena, s->value), *arrow = strstr(text, "->");
    if (!arrow)
        return hn_refuse_setting(s, "PATTERN -> REPLACEMENT, such as 'Neg(Neg(x)) -> x'");
    hn_rule rule = {.name = text,
                    .capability = HN_CAP_USER_RULES,
                    .flags = HN_KEEPS_SHAPE,
                    .from = hn_format(s->arena, "%.*s", (int)(arrow - text), text),
                    .to = arrow + 2 + strspn(arrow + 2, " ")};
    if (hn_rule_check(s->arena, &rule, s->err) != HONE_OK)
        return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--rule: %s", hn_message(s->err));
    const hn_rule **rules = &s->options->optimize.extra_rules;
    HN_VEC(hn_rule) table = {0}; /* a new one, since copies of the options share the old */
    for (const hn_rule *earlier = *rules; earlier && earlier->name; earlier++)
        HN_PUSH(s->arena, table, *earlier);
    if (table.count == MOST_RULES)
        return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--rule takes at most %d rules", MOST_RULES);
    HN_PUSH(s->arena, table, rule);
    HN_PUSH(s->arena, table, (hn_rule){0});
    *rules = table.items;
    return HONE_OK;
}

const hn_option_type
    hn_providers_type = {"names", HN_AS_TEXT, set_providers, .show = show_providers},
    hn_device_type = {"text", HN_AS_TEXT, set_device, .show = hn_show_text},
    hn_reference_provider_type = {"text", HN_AS_TEXT, set_one_provider, .show = hn_show_text},
    hn_reference_device_type = {"text", HN_AS_TEXT, set_reference_device, .show = hn_show_text},
    hn_provider_settings_type = {"settings", HN_AS_PAIRS, add_provider_setting,
                                 .show = hn_show_texts},
    hn_dim_type = {"dims", HN_AS_PAIRS, add_dim, .show = show_dims},
    hn_shape_type = {"shapes", HN_AS_PAIRS, add_shape, .show = show_shapes},
    hn_samples_type = {"samples", HN_AS_PATH, set_samples, .show = hn_show_text},
    hn_channels_type = {"numbers", HN_AS_NUMBERS, set_channels, .show = show_channels},
    hn_output_kind_type = {"kinds", HN_AS_PAIRS, add_output_kind, .show = show_output_kinds},
    hn_batch_sizes_type = {"integers", HN_AS_NUMBERS, add_batch_sizes, .show = show_batch_sizes},
    hn_variation_type = {"variations", HN_AS_PAIRS, .set = add_variation},
    hn_capability_type = {"names", HN_AS_TEXTS, add_capability, .flag = HN_FLAG_PREFIX},
    hn_rule_type = {"names", HN_AS_TEXTS, .set = add_rule},
    hn_config_type = {"config", HN_AS_PATH, .set = hn_set_text};
