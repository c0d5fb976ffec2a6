# ONNX Runtime is loaded at run time, so building takes only its C headers.
find_path(HONE_ORT_INCLUDE_DIR onnxruntime_c_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session
  DOC "The folder that holds onnxruntime_c_api.h, of ONNX Runtime 1.24 or later")

# pip has no earlier step in which to fetch them, and has installed what that takes.
if(SKBUILD AND NOT HONE_ORT_INCLUDE_DIR)
  set(HONE_ORT_INCLUDE_DIR ${PROJECT_BINARY_DIR}/onnxruntime)
  execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/fetch_ort_headers.py
    ${HONE_ORT_INCLUDE_DIR})
endif()

set(advice "Run `make`, which fetches them, or pass -DHONE_ORT_INCLUDE_DIR=FOLDER.")
if(NOT EXISTS "${HONE_ORT_INCLUDE_DIR}/onnxruntime_c_api.h")
  message(FATAL_ERROR "ONNX Runtime's C headers were not found. ${advice}")
endif()

file(STRINGS "${HONE_ORT_INCLUDE_DIR}/onnxruntime_c_api.h" api REGEX "^#define ORT_API_VERSION ")
string(REGEX MATCH "[0-9]+" api "${api}")
if(api LESS 24)
  message(FATAL_ERROR
    "The headers in ${HONE_ORT_INCLUDE_DIR} are of ONNX Runtime 1.${api}; hone needs those of "
    "1.24 or later. ${advice}")
endif()
