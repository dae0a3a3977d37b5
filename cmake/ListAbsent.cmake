# cmake -DSOURCES=... -DOUTPUT=... -P ListAbsent.cmake
# Writes the entry points in SOURCES that do nothing but call `unsupported`, one a line. `softdpu compat` and the table of
# functions read the result.
set(space "[ \n]*")
set(body "{${space}return api\\(NON_NULL\\([^)]*\\),${space}\\[&?\\] {${space}return unsupported\\(")
set(names "")
foreach(source IN LISTS SOURCES)
    file(READ "${source}" text)
    string(REGEX MATCHALL "doca_[a-z0-9_]+\\([^{};]*\\)${space}${body}" definitions "${text}")
    foreach(definition IN LISTS definitions)
        string(REGEX MATCH "^[a-z0-9_]+" name "${definition}")
        string(APPEND names "${name}\n")
    endforeach()
endforeach()
file(WRITE "${OUTPUT}" "${names}")
