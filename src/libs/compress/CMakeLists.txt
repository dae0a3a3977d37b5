softdpu_add_doca_library(doca_compress
    DESCRIPTION "DOCA Compress"
    HEADERS doca_compress.h
    SOURCES api/compress.cpp compress.cpp deflate.cpp lz4.cpp
    REQUIRES doca_common
    LIBRARIES PkgConfig::COMPRESSORS)

# A module, because a preloaded libisal would take the place of the one that a program brings.
if(SOFTDPU_IGZIP)
    add_library(softdpu_igzip MODULE igzip.cpp)
    target_include_directories(softdpu_igzip PRIVATE "${PROJECT_SOURCE_DIR}/src")
    target_link_libraries(softdpu_igzip PRIVATE PkgConfig::IGZIP)
    set_target_properties(softdpu_igzip PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/softdpu" INSTALL_RPATH "")
    install(TARGETS softdpu_igzip LIBRARY DESTINATION lib/softdpu)
    add_dependencies(doca_compress softdpu_igzip)
endif()
