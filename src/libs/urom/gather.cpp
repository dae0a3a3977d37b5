// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/gather.hpp"

#include <utility>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::urom {

Status Gather::begin(const doca_urom_domain_oob_coll& oob, std::string part) {
    oob_ = oob;
    const size_t size = part.size();
    buffers_ = std::make_unique<Buffers>(std::move(part), std::string(size * oob.n_oob_indexes, '\0'));
    request_ = nullptr;
    const Status status =
        call(oob.allgather, buffers_->sent.data(), buffers_->received.data(), size, oob.coll_info, &request_);
    pending_ = status == DOCA_SUCCESS || status == DOCA_ERROR_IN_PROGRESS;
    return pending_ ? DOCA_ERROR_IN_PROGRESS : fail(status, "the domain's allgather callback failed");
}

Status Gather::test() {
    const Status status = call(oob_.req_test, request_);
    if (status == DOCA_ERROR_IN_PROGRESS) return status;
    pending_ = false;
    call(oob_.req_free, request_);
    return status == DOCA_SUCCESS ? status : fail(status, "the domain's req_test callback failed");
}

std::string_view Gather::part(size_t index) const {
    const size_t size = buffers_->sent.size();
    return std::string_view(buffers_->received).substr(index * size, size);
}

void Gather::reset() {
    if (std::exchange(pending_, false)) {
        // Nothing says when the program's allgather is done with these, so they last as long as the process.
        call(oob_.req_free, request_);
        keep_forever(buffers_.release());
    }
    buffers_.reset();
}

}  // namespace softdpu::urom
