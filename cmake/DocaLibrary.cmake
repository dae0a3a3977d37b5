# Builds the libraries that stand in for NVIDIA's. Their public headers are the only list of what they export.

set(softdpu_version_nodes EXPERIMENTAL DOCA_2 DOCA_3)

# Exports from TARGET exactly the functions that the headers (names below include/) mark DOCA_STABLE or
# DOCA_EXPERIMENTAL. Symbols have moved between NVIDIA's version nodes, so each is exported under all of them; the mark
# picks the default one. A function that is declared and not defined fails the link.
function(softdpu_export_headers target)
    set(aliases "")
    foreach(header IN LISTS ARGN)
        set(path "${PROJECT_SOURCE_DIR}/include/${header}")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
        file(READ "${path}" text)
        string(REGEX MATCHALL "\nDOCA_(STABLE|EXPERIMENTAL)[^(]+" declarations "${text}")
        foreach(declaration IN LISTS declarations)
            string(REGEX MATCH "[a-z0-9_]+$" symbol "${declaration}")
            set(default_node EXPERIMENTAL)
            if(declaration MATCHES "^\nDOCA_STABLE")
                set(default_node DOCA_2)
            endif()
            string(APPEND symbols_${default_node} "    ${symbol};\n")
            foreach(node IN LISTS softdpu_version_nodes)
                if(NOT node STREQUAL default_node)
                    string(APPEND aliases "\"${symbol}@${node}\" = ${symbol};\n")
                endif()
            endforeach()
        endforeach()
    endforeach()

    set(nodes "")
    foreach(node IN LISTS softdpu_version_nodes)
        string(APPEND nodes "${node} {\n")
        if(symbols_${node})
            string(APPEND nodes "global:\n${symbols_${node}}")
        endif()
        string(APPEND nodes "};\n")
    endforeach()
    string(APPEND nodes "INTERNAL {\nlocal:\n    *;\n};\n")

    set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}")
    file(CONFIGURE OUTPUT "${stem}.map" CONTENT "@nodes@" @ONLY)
    file(CONFIGURE OUTPUT "${stem}.ld" CONTENT "@aliases@" @ONLY)
    target_link_options(${target} PRIVATE "-Wl,--version-script=${stem}.map" "${stem}.ld" -Wl,-z,nodelete)
    if(NOT SOFTDPU_SANITIZE)
        target_link_options(${target} PRIVATE -Wl,--no-undefined)
    endif()
    set_target_properties(${target} PROPERTIES
        LINK_DEPENDS "${stem}.map;${stem}.ld"
        INSTALL_RPATH "$ORIGIN;$ORIGIN/softdpu")
endfunction()

# Writes lib/pkgconfig[/SUBDIR]/NAME.pc.
function(softdpu_add_pkg_config pc_name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION;SUBDIR;CFLAGS;LIBS" "REQUIRES")
    set(pc_description "${arg_DESCRIPTION}")
    set(pc_cflags "${arg_CFLAGS}")
    set(pc_libs "${arg_LIBS}")
    list(JOIN arg_REQUIRES " " pc_requires)
    string(REPLACE "_" "-" pc_requires "${pc_requires}")
    set(pc_to_prefix "../..")
    if(arg_SUBDIR)
        set(pc_to_prefix "../../..")
    endif()
    configure_file("${PROJECT_SOURCE_DIR}/cmake/doca.pc.in"
                   "${PROJECT_BINARY_DIR}/lib/pkgconfig/${arg_SUBDIR}/${pc_name}.pc" @ONLY)
endfunction()

# softdpu_add_doca_library(doca_x DESCRIPTION text HEADERS ... SOURCES ... [REQUIRES doca_y ...] [LIBRARIES ...])
# Makes libdoca_x.so.2 and doca-x.pc. REQUIRES names other DOCA libraries; LIBRARIES are private dependencies.
function(softdpu_add_doca_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION" "HEADERS;SOURCES;REQUIRES;LIBRARIES")
    add_library(${name}_objects OBJECT ${arg_SOURCES})
    target_link_libraries(${name}_objects PUBLIC softdpu_runtime ${arg_LIBRARIES})

    add_library(${name} SHARED)
    target_link_libraries(${name} PUBLIC softdpu_headers ${arg_REQUIRES} PRIVATE ${name}_objects)
    set_target_properties(${name} PROPERTIES VERSION ${SOFTDPU_DOCA_VERSION} SOVERSION 2)
    softdpu_export_headers(${name} ${arg_HEADERS})
    install(TARGETS ${name} LIBRARY DESTINATION lib)

    string(REPLACE "_" "-" module "${name}")
    softdpu_add_pkg_config(${module} DESCRIPTION "${arg_DESCRIPTION}" LIBS "-l${name}" REQUIRES ${arg_REQUIRES})
endfunction()
