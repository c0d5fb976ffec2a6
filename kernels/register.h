/* The way into the library. */
#ifndef HK_REGISTER_H
#define HK_REGISTER_H

#include <onnxruntime_c_api.h>

/* Offers the operators to the sessions that are made with these options. */
OrtStatus *hk_register(OrtSessionOptions *options, const OrtApi *api);

#endif
