# CPack runs this after it has installed each component into a tree of its own, and before it packs those trees.
# It finds the dependencies, makes the tarballs from the same trees, and adds the files that only Debian packages have.
cmake_policy(VERSION 3.25)
set(trees "${CPACK_TEMPORARY_DIRECTORY}")
set(prefix "${CPACK_PACKAGING_INSTALL_PREFIX}")
set(core "${trees}/core${prefix}")

# Adds the packages of the system libraries that a component needs to its Depends field.
# CPACK_DEBIAN_PACKAGE_SHLIBDEPS cannot serve: it fails on the OpenMP device's files, which are for another architecture.
function(add_library_dependencies component)
    set(tree "${trees}/${component}${prefix}")
    file(GLOB_RECURSE files RELATIVE "${tree}" "${tree}/bin/*" "${tree}/lib/*")
    set(binaries "")
    foreach(file IN LISTS files)
        if(NOT IS_SYMLINK "${tree}/${file}" AND NOT file MATCHES /aarch64/)
            file(READ "${tree}/${file}" magic LIMIT 4 HEX)
            if(magic STREQUAL 7f454c46)
                list(APPEND binaries "${tree}/${file}")
            endif()
        endif()
    endforeach()
    file(WRITE "${trees}/debian/control" "")  # dpkg-shlibdeps expects to run in a source package.
    execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info --warnings=0
                            "-l${tree}/lib" "-l${core}/lib" "-l${core}/lib/softdpu" ${binaries}
                    WORKING_DIRECTORY "${trees}" RESULT_VARIABLE status OUTPUT_VARIABLE answer ERROR_VARIABLE errors)
    if(NOT status EQUAL 0 OR NOT answer MATCHES "Depends=([^\n]+)")
        message(FATAL_ERROR "dpkg-shlibdeps failed for the component ${component} (${status}):\n${errors}")
    endif()
    string(TOUPPER CPACK_DEBIAN_${component}_PACKAGE_DEPENDS field)
    list(APPEND CMAKE_MATCH_1 ${${field}})
    list(JOIN CMAKE_MATCH_1 ", " ${field})
    return(PROPAGATE ${field})
endfunction()

# make_tarball(NAME COMPONENT...) packs the components as one folder, softdpu, with a list of the packages that they need.
# CPack's own tarballs would record the builder as the owner of each file.
function(make_tarball name)
    set(packages "")
    set(folders "")
    foreach(component IN LISTS ARGN)
        string(TOUPPER CPACK_DEBIAN_${component}_PACKAGE_DEPENDS field)
        string(REGEX REPLACE "( [^,]*)?, " ";" names "${${field}}, ")
        list(APPEND packages ${names})
        list(APPEND folders --directory "${trees}/${component}/usr/lib" softdpu)
    endforeach()
    list(REMOVE_DUPLICATES packages)
    list(SORT packages)
    list(JOIN packages "\n" packages)
    file(WRITE "${core}/share/doc/softdpu/debian-packages.txt" "${packages}\n")
    set(tarball "${CPACK_PACKAGE_DIRECTORY}/${name}-${CPACK_PACKAGE_VERSION}-${architecture}.tar.gz")
    execute_process(COMMAND tar --create --gzip --owner=0 --group=0 --sort=name --file "${tarball}" ${folders}
                    COMMAND_ERROR_IS_FATAL ANY)
    file(REMOVE "${core}/share/doc/softdpu/debian-packages.txt")
endfunction()

execute_process(COMMAND dpkg --print-architecture OUTPUT_VARIABLE architecture OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
foreach(component IN LISTS CPACK_COMPONENTS_ALL)
    add_library_dependencies(${component})
    string(REGEX REPLACE "-core$" "" package softdpu-${component})
    file(WRITE "${trees}/${component}/usr/share/doc/${package}/copyright"
         "softdpu is under the Apache License 2.0: see /usr/share/common-licenses/Apache-2.0.\n"
         "The licences of what it carries are in ${prefix}/share/doc/softdpu/licences.\n")
endforeach()
make_tarball(softdpu-full ${CPACK_COMPONENTS_ALL})

# DOCA 2.5's one pkg-config module must work without the DPDK bridge's package.
file(READ "${core}/lib/pkgconfig/doca.pc" module)
string(REPLACE " doca-dpdk-bridge" "" module "${module}")
file(WRITE "${core}/lib/pkgconfig/doca.pc" "${module}")
make_tarball(softdpu core)

# The system's folders get only what bears our own name.
function(link_into_system link target)
    get_filename_component(folder "${trees}/core/${link}" DIRECTORY)
    file(MAKE_DIRECTORY "${folder}")
    file(RELATIVE_PATH target "${folder}" "${core}/${target}")
    file(CREATE_LINK "${target}" "${trees}/core/${link}" SYMBOLIC)
endfunction()
link_into_system(usr/bin/softdpu bin/softdpu)
link_into_system(usr/lib/cmake/softdpu lib/cmake/softdpu)
link_into_system(usr/share/bash-completion/completions/softdpu share/bash-completion/completions/softdpu)
link_into_system(usr/share/doc/softdpu/manual share/doc/softdpu)
link_into_system(usr/share/doc/softdpu/examples share/softdpu/examples)
file(COPY "${core}/share/man" DESTINATION "${trees}/core/usr/share" FILES_MATCHING PATTERN "softdpu*.1")
execute_process(COMMAND gzip --recursive --no-name "${trees}/core/usr/share/man" COMMAND_ERROR_IS_FATAL ANY)
