# Builds against an installed hone:  cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.18)
project(hone_examples LANGUAGES C)

find_package(hone 0.1 REQUIRED COMPONENTS static)

add_executable(edit_model edit_model.c)
target_link_libraries(edit_model PRIVATE hone::hone)

add_executable(edit_model_static edit_model.c)
target_link_libraries(edit_model_static PRIVATE hone::static)
