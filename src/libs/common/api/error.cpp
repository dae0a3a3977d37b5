// SPDX-License-Identifier: Apache-2.0
#include <doca_error.h>
#include <softdpu/error.h>

#include "runtime/base/last_error.hpp"
#include "runtime/base/status.hpp"

const char* doca_error_get_name(doca_error_t error) { return softdpu::status_name(error); }

const char* doca_error_get_descr(doca_error_t error) { return softdpu::status_description(error); }

const char* softdpu_last_error(void) { return softdpu::last_error(); }
