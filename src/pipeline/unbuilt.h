/* Turns away the precisions whose quantizers are declared, but not part of this tree. Each block
 * drops out by itself once its source file exists, and the header goes with the last of them. */
#ifndef HN_PIPELINE_UNBUILT_H
#define HN_PIPELINE_UNBUILT_H

#define HN_UNBUILT(err) hn_fail(err, HONE_ERROR_ARGUMENT, "this version cannot make that precision")

#if !__has_include("quant/static.c")
#define hn_static_defaults(...) ((hn_quant_recipe){0})
#define hn_static_check_recipe(recipe, err) HN_UNBUILT(err)
#define hn_static_check_op_types NULL
#define hn_static_opset(recipe) 0
#define hn_static_watches(arena, model, scope, recipe) \
    ((void)(scope), (void)(recipe), (hn_watches){0})
#define hn_quantize_static NULL
#endif

#if !__has_include("quant/qlinear.c")
#define hn_qlinear_opset(model) 0
#define hn_qlinear_to_qdq(model, scope) (void)(scope)
#endif

#endif
