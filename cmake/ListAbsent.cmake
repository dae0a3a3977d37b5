# cmake -DSOURCES=... -DOUTPUT=... -P ListAbsent.cmake
# Writes the entry points in SOURCES that do nothing but call `unsupported`, one a line. `softdpu compat` and the table of
# functions read the result.
set(space "[ \n]*")
set(refusal "{${space}return unsupported\\(")
set(names "")
foreach(source IN LISTS SOURCES)
    file(READ "${source}" text)
    # The body is a lambda, or a function of the same file.
    set(bodies "\\[&?\\] ${refusal}")
    string(REGEX MATCHALL "\nStatus [a-z_]+\\(\\) ${refusal}" helpers "${text}")
    foreach(helper IN LISTS helpers)
        string(REGEX MATCH "Status ([a-z_]+)" helper "${helper}")
        string(APPEND bodies "|${CMAKE_MATCH_1}\\)")
    endforeach()
    set(body "{${space}(return )?api(_value)?\\(NON_NULL\\([^)]*\\),${space}(${bodies})")
    string(REGEX MATCHALL "doca_[a-z0-9_]+\\([^{};]*\\)${space}${body}" definitions "${text}")
    foreach(definition IN LISTS definitions)
        string(REGEX MATCH "^[a-z0-9_]+" name "${definition}")
        string(APPEND names "${name}\n")
    endforeach()
endforeach()
file(WRITE "${OUTPUT}" "${names}")
