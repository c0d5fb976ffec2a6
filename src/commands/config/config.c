#include "commands/config/config.h"

#include "commands/common/target.h"
#include "options/capabilities.h"
#include "options/config/apply.h"
#include "options/config/write.h"
#include "options/recipe.h"

static hone_status check_compile_flags(const hn_options *options, hone_error *err)
{
    const char *flag = options->compile.embed         ? "embed"
                       : options->compile.no_validate ? "no-validate"
                                                      : NULL;
    if (!flag || options->build.no_compile || hn_build_compiles(options))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "--%s is for the compile stage, which a build for %s skips; drop it", flag,
                   options->target.provider);
}

hone_status hn_check_recipe_options(const hn_options *options, hone_error *err)
{
    const hn_recipe_options *wanted = &options->recipe;
    const hn_target_options *target = &options->target;
    hn_quant_recipe recipe;
    if (options->build.no_quant && wanted->precision != HN_PRECISION_AUTO &&
        wanted->precision != HN_PRECISION_FP32)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--no-quant contradicts --precision %s; drop one",
                       hn_precision_names[wanted->precision]);
    if (options->build.no_quant || wanted->precision != HN_PRECISION_AUTO)
        return hn_choose_recipe(wanted, target,
                                options->build.no_quant ? HN_PRECISION_FP32 : wanted->precision,
                                &recipe, err);

    /* Under auto a flag must suit the precisions that are tried with or without samples. */
    if (wanted->calibration_save || wanted->calibration_load.count)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "a calibration file serves one precision; state it with --precision");
    HN_TRY(hn_choose_recipe(wanted, target, HN_PRECISION_DYNAMIC, &recipe, err));
    if (hn_quantizer_check(hn_quant_request_of(wanted, &recipe), NULL) == HONE_OK)
        return HONE_OK;
    HN_TRY(hn_choose_recipe(wanted, target, HN_PRECISION_INT8, &recipe, err));
    return hn_quantizer_check(hn_quant_request_of(wanted, &recipe), err);
}

hone_status hn_check_build_options(hn_arena *arena, const hn_model *model, hn_options *options,
                                   hone_error *err)
{
    hn_bench *bench = hn_bench_new(arena, options, NULL);
    HN_TRY(hn_require_one_provider(&bench->target, err));
    if (hn_is_cpu_provider(bench->target.provider)) /* another would need the runtime */
        HN_TRY(hn_target_resolve(bench, HN_PROVIDER_MISSING, err));
    options->target = bench->target;
    options->target.provider = hn_provider_name(options->target.provider);
    hn_choices choices;
    HN_TRY(hn_choose_capabilities(&options->optimize, NULL, options->target.provider,
                                  &options->logger, &choices, err));
    HN_TRY(check_compile_flags(options, err));
    HN_TRY(hn_check_recipe_options(options, err));
    return model ? hn_sizes_check(&options->inputs.sizes, model, err) : HONE_OK;
}

hone_status hn_config_make(hn_arena *arena, const hn_model *model, const hn_options *flags,
                           json_t *result, hone_error *err)
{
    hn_options options;
    json_t *origin;
    /* Nothing runs here, so a config needs trust only if the caller means to run what it says. */
    bool trusted = flags->build.trust_config || !hn_option_given(flags, "trust-config");
    HN_TRY(hn_config_apply(arena, flags, trusted, &options, &origin, err));
    HN_TRY(hn_check_build_options(arena, model, &options, err));
    return hn_config_write(arena, &options, ".", result, err);
}

void hn_view_config(hn_text *out, const json_t *result)
{
    json_t *config = hn_document_new(out->arena), *value;
    const char *key;
    json_object_foreach ((json_t *)result, key, value) {
        if (!hn_streq(key, "command") && !hn_streq(key, "passed"))
            hn_put_shared(config, key, value);
    }
    hn_text_add(out, hn_document_print(out->arena, config));
}
