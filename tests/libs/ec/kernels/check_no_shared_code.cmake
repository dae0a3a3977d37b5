# SPDX-License-Identifier: Apache-2.0
# Fails if an object compiled with AVX flags offers a function to the linker, which could then give that copy to code
# that runs on any CPU. Takes NM and LIBRARY.
execute_process(COMMAND "${NM}" --print-file-name --defined-only --extern-only "${LIBRARY}"
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES ":avx[^:\n]*:")
    message(FATAL_ERROR "${LIBRARY} has no AVX objects to check")
endif()
string(REGEX MATCHALL ":avx[^:\n]*:[0-9a-f]+ [TW] [^\n]*" functions "${symbols}")
list(FILTER functions EXCLUDE REGEX "__clang_call_terminate")
if(functions)
    list(JOIN functions "\n" functions)
    message(FATAL_ERROR "Functions compiled with AVX flags are visible to the linker:\n${functions}")
endif()
