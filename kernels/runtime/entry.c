/* All that the shared library exports: the function that ONNX Runtime looks for. */
#include "register.h"

/* That of ONNX Runtime 1.17, the first that lends its threads. */
enum { API_VERSION = 17 };

#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
OrtStatus *ORT_API_CALL
RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base);

OrtStatus *ORT_API_CALL RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base)
{
    const OrtApi *api = base->GetApi(API_VERSION);
    return api ? hk_register(options, api)
               : base->GetApi(1)->CreateStatus(ORT_FAIL,
                                               "hone's kernels need a newer ONNX Runtime");
}
