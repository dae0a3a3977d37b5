// SPDX-License-Identifier: Apache-2.0
// The parts of the device process.
#pragma once

#include <span>

#include "services/openmp/stream.hpp"

namespace softdpu::openmp {

/// Calls a function that takes any number of word-sized arguments.
void call_with_words(uint64_t function, std::vector<uint64_t>& words);

/// Page-aligned memory; 0 if there is none. Thread-safe.
uint64_t allocate_block(size_t size);
void release_block(uint64_t address, size_t size);

/// Gives dlopen's handle, or 0 and the reason. These three are thread-safe.
uint64_t load_image(std::string_view image, const std::string& search_path, std::string& problem);
void unload_image(uint64_t handle);
void unload_images();

/// Carries out a lane's commands until the host goes.
void serve_lane(Stream& host, const std::string& device_name, uint64_t index, bool collects_output);

}  // namespace softdpu::openmp
