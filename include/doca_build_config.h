/* SPDX-License-Identifier: Apache-2.0 */
/* Which side of the card a program is compiled for. The default is the host. */
#ifndef DOCA_BUILD_CONFIG_H_
#define DOCA_BUILD_CONFIG_H_

#if !defined(DOCA_ARCH_DPU) && !defined(DOCA_ARCH_HOST)
#define DOCA_ARCH_HOST
#endif

#define DOCA_ARCH_DPU_BF2 0

#if defined(__aarch64__)
#define DOCA_ARCH_ARM
#elif defined(__x86_64__)
#define DOCA_ARCH_X86
#endif

#endif
