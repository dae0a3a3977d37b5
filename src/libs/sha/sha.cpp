// SPDX-License-Identifier: Apache-2.0
#include "libs/sha/sha.hpp"

namespace softdpu::sha {

Sha::Sha(Device& device) : Context(device) {
    for (size_t i = 0; i < std::size(kAlgorithms); ++i)
        methods_[i].reset(EVP_MD_fetch(nullptr, kAlgorithms[i].name, nullptr));
}

Status Sha::create(Device& device, doca_sha*& sha) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(either_task(device)));
    sha = new Sha(device);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::sha
