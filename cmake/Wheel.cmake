# What the Python wheel holds of the C build. The library finds the program beside it.
set_property(TARGET hone_shared PROPERTY VERSION) # a wheel holds no links
set_property(TARGET hone_shared PROPERTY SOVERSION)
install(TARGETS hone hone_shared DESTINATION _hone_native COMPONENT python)
