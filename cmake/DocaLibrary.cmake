# Builds the libraries that stand in for NVIDIA's. Their public headers are the only list of what they export.

set(softdpu_version_nodes EXPERIMENTAL DOCA_2 DOCA_3)

# Builds the libraries that may load into any program, which are those not marked HEAVY. Its property NAMES lists them.
add_custom_target(softdpu_light_libraries)

# Exports from TARGET exactly the functions that the headers (names below include/) mark DOCA_STABLE or
# DOCA_EXPERIMENTAL. Symbols have moved between NVIDIA's version nodes, so each is exported under all of them; the mark
# picks the default one. A function that is declared and not defined fails the link.
# Those also marked SOFTDPU_ABSENT are listed in lib/softdpu/absent, for `softdpu compat` and scripts/function_table.py.
function(softdpu_export_headers target)
    set(aliases "")
    set(absent "")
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
            if(declaration MATCHES "SOFTDPU_ABSENT")
                string(APPEND absent "${symbol}\n")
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
    # The list is copied at the link, since its readers expect a built library beside each list.
    file(CONFIGURE OUTPUT "${stem}.absent" CONTENT "@absent@" @ONLY)
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
        COMMAND "${CMAKE_COMMAND}" -E copy "${stem}.absent"
                "${PROJECT_BINARY_DIR}/lib/softdpu/absent/lib${target}.so.2.txt")
    install(FILES "${stem}.absent" DESTINATION lib/softdpu/absent RENAME lib${target}.so.2.txt)
    target_link_options(${target} PRIVATE "-Wl,--version-script=${stem}.map" "${stem}.ld" -Wl,-z,nodelete)
    if(NOT SOFTDPU_SANITIZE)
        target_link_options(${target} PRIVATE -Wl,--no-undefined)
    endif()
    set_target_properties(${target} PROPERTIES
        LINK_DEPENDS "${stem}.map;${stem}.ld;${stem}.absent"
        INSTALL_RPATH "$ORIGIN;$ORIGIN/softdpu")
endfunction()

# Writes and installs lib/pkgconfig[/SUBDIR]/NAME.pc.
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
    set(file "${PROJECT_BINARY_DIR}/lib/pkgconfig/${arg_SUBDIR}/${pc_name}.pc")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/doca.pc.in" "${file}" @ONLY)
    install(FILES "${file}" DESTINATION "lib/pkgconfig/${arg_SUBDIR}")
endfunction()

# softdpu_add_doca_library(doca_x [HEAVY] DESCRIPTION text HEADERS ... SOURCES ... [REQUIRES doca_y ...] [LIBRARIES ...])
# Makes libdoca_x.so.2 and doca-x.pc. REQUIRES names other DOCA libraries; LIBRARIES are private dependencies.
# CFLAGS, a further argument, goes into the .pc file.
# HEAVY says that those are large (UCX, gRPC, DPDK), so that the library is preloaded only into programs that need it.
function(softdpu_add_doca_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "HEAVY" "DESCRIPTION;CFLAGS" "HEADERS;SOURCES;REQUIRES;LIBRARIES")
    add_library(${name}_objects OBJECT ${arg_SOURCES})
    target_link_libraries(${name}_objects PUBLIC softdpu_runtime ${arg_LIBRARIES})

    add_library(${name} SHARED)
    target_link_libraries(${name} PUBLIC softdpu_headers ${arg_REQUIRES} PRIVATE ${name}_objects)
    set_target_properties(${name} PROPERTIES VERSION ${SOFTDPU_DOCA_VERSION} SOVERSION 2)
    softdpu_export_headers(${name} ${arg_HEADERS})
    install(TARGETS ${name} LIBRARY DESTINATION lib)

    set_property(GLOBAL APPEND PROPERTY SOFTDPU_DOCA_LIBRARIES ${name})
    if(NOT arg_HEAVY)
        add_dependencies(softdpu_light_libraries ${name})
        set_property(TARGET softdpu_light_libraries APPEND PROPERTY NAMES lib${name}.so.2)
    endif()

    string(REPLACE "_" "-" module "${name}")
    softdpu_add_pkg_config(${module} DESCRIPTION "${arg_DESCRIPTION}" LIBS "-l${name}" CFLAGS "${arg_CFLAGS}"
                           REQUIRES ${arg_REQUIRES})
endfunction()

# DOCA 2.5 had one module for all libraries. It is written last, when all are known.
function(softdpu_add_umbrella_pkg_config)
    get_property(libraries GLOBAL PROPERTY SOFTDPU_DOCA_LIBRARIES)
    softdpu_add_pkg_config(doca DESCRIPTION "All DOCA libraries" LIBS -Wl,--as-needed REQUIRES ${libraries})
endfunction()
cmake_language(DEFER CALL softdpu_add_umbrella_pkg_config)
