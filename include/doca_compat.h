/* SPDX-License-Identifier: Apache-2.0 */
/* Marks for exported functions, and helpers for structures that carry the API version. */
#ifndef DOCA_COMPAT_H_
#define DOCA_COMPAT_H_

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <doca_config.h>

#ifdef __cplusplus
#define SOFTDPU_BEGIN_DECLS extern "C" {
#define SOFTDPU_END_DECLS }
#else
#define SOFTDPU_BEGIN_DECLS
#define SOFTDPU_END_DECLS
#endif

/* A mark picks the default symbol version. None draws a warning, with or without DOCA_ALLOW_EXPERIMENTAL_API. */
#define DOCA_STABLE __attribute__((visibility("default")))
#define DOCA_EXPERIMENTAL DOCA_STABLE
#define DOCA_DEPRECATED DOCA_STABLE
#define DOCA_USED __attribute__((used))

/**
 * Follows the export mark of a function that only answers NOT_SUPPORTED. `softdpu compat` reports such functions.
 * A capability query is not marked, since NOT_SUPPORTED is its true answer.
 */
#define SOFTDPU_ABSENT

#include <doca_version.h>

#define DOCA_STRUCT_START size_t __doca_api_version
#define DOCA_STRUCT_GET_VERSION(pointer) (pointer)->__doca_api_version
#define DOCA_STRUCT_CTOR_LIST_START .__doca_api_version = DOCA_VERSION_EXACT
#define DOCA_STRUCT_DEF(tag, name) struct tag name = {DOCA_STRUCT_CTOR_LIST_START}
#define DOCA_STRUCT_PTR_CTOR(pointer) (DOCA_STRUCT_GET_VERSION(pointer) = DOCA_VERSION_EXACT)
#define DOCA_STRUCT_CTOR(object) DOCA_STRUCT_PTR_CTOR(&(object))
#define DOCA_STRUCT_PTR_MEMSET_CTOR(pointer) (memset((pointer), 0, sizeof(*(pointer))), DOCA_STRUCT_PTR_CTOR(pointer))
#define DOCA_STRUCT_MEMSET_CTOR(object) DOCA_STRUCT_PTR_MEMSET_CTOR(&(object))

#endif
