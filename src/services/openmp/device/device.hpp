// SPDX-License-Identifier: Apache-2.0
// The parts of the device process.
#pragma once

#include <vector>

#include "services/openmp/common/comch_stream.hpp"

namespace softdpu::openmp {

/// Calls a function that takes any number of word-sized arguments.
void call_with_words(uint64_t function, std::vector<uint64_t>& words);

/// Returns page-aligned memory, or 0 if there is none. Both functions are thread-safe.
uint64_t allocate_block(size_t size);
void release_block(uint64_t address, size_t size);

/// Returns dlopen's handle, or 0 and the reason. These three are thread-safe.
uint64_t load_image(std::string_view image, const std::string& search_path, std::string& problem);
void unload_image(uint64_t handle);
void unload_images();

/// Makes the MPI calls of all loaded code end the device with a message. One thread may call this at a time.
void refuse_mpi_calls();

/// Executes a queue's commands until the host disconnects.
void serve_queue(ComchStream& host, const std::string& device_name, uint64_t index, bool collects_output);

}  // namespace softdpu::openmp
