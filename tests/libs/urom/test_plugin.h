/* SPDX-License-Identifier: Apache-2.0 */
/* The commands of the plugin that the service's tests load. Each is a letter, and then what it says here. */
#ifndef TEST_PLUGIN_H_
#define TEST_PLUGIN_H_

#include <stdint.h>

enum test_command {
    TEST_ECHO = 'e',     /* Bytes, which come back. */
    TEST_TWICE = 't',    /* Likewise, in two notifications. */
    TEST_ASTRAY = 'x',   /* Likewise, with a wrong dest_id. */
    TEST_HOLD = 'h',     /* Likewise, after the next TEST_ECHO's answer. */
    TEST_FAIL = 'f',     /* The notification has TOO_BIG. */
    TEST_REFUSE = 'r',   /* worker_cmd gives BAD_CONFIG, and takes nothing. */
    TEST_OVERSIZE = 'o', /* The notification has 5000 bytes. */
    TEST_CRASH = 'c',    /* SIGABRT. */
    TEST_PID = 'p',      /* The answer is the process id, in decimal. */
    TEST_VARIABLE = 'v', /* A name. The answer is that variable's value. */
    TEST_GONE = 'g',     /* The answer is the number of hosts that have gone. */
    TEST_ADDRESS = 'a',  /* "MEMBER". The answer is its address, which is its process id. */
    TEST_SEGMENT = 's'   /* "MEMBER ADDRESS". The answer is "SEGMENT MEMH MKEY". */
};

#define TEST_PLUGIN_VERSION 0x42

#endif
