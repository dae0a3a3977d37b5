# ISA-L is the oracle of the tests and the peer of the benchmarks. The product's erasure coding never
# uses it.
find_path(ISAL_INCLUDE_DIR isa-l/erasure_code.h HINTS "${SOFTDPU_ISAL_ROOT}/include" NO_CACHE REQUIRED)
find_library(ISAL_LIBRARY isal HINTS "${SOFTDPU_ISAL_ROOT}/lib" NO_CACHE REQUIRED)
add_library(isal::isal UNKNOWN IMPORTED)
set_target_properties(isal::isal PROPERTIES
    IMPORTED_LOCATION "${ISAL_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${ISAL_INCLUDE_DIR}")
