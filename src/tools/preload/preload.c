/* SPDX-License-Identifier: Apache-2.0 */
/* A library needs a source file. This one's work is all in its dynamic section; see CMakeLists.txt. */
typedef int softdpu_preload_has_no_code;
