softdpu_add_doca_library(doca_argp
    DESCRIPTION "DOCA Arg Parser"
    HEADERS doca_argp.h
    SOURCES api/argp.cpp command.cpp command_line.cpp device_argument.cpp json_arguments.cpp parsed_args.cpp parser.cpp
    REQUIRES doca_common)
