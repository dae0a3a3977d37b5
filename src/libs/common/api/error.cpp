// SPDX-License-Identifier: Apache-2.0
#include <doca_error.h>

#include "runtime/base/status.hpp"

const char* doca_error_get_name(doca_error_t error) { return softdpu::status_name(error); }

const char* doca_error_get_descr(doca_error_t error) { return softdpu::status_description(error); }
