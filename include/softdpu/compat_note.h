/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Some calls took other arguments in older DOCA releases, under the same names. The headers that declare them include
 * this ELF note, from which `softdpu run` and `softdpu compat` know that a binary passes those of DOCA 3.3.
 */
#ifndef SOFTDPU_COMPAT_NOTE_H_
#define SOFTDPU_COMPAT_NOTE_H_

#include <stdint.h>

__attribute__((used, section(".note.softdpu"), aligned(4))) static const struct {
    uint32_t name_size, description_size, type;
    char name[8];
    uint16_t doca_major, doca_minor;
} softdpu_compat_note = {8, 4, 1, "softdpu", 3, 3};

#endif
