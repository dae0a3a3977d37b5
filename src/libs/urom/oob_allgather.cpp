// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/oob_allgather.hpp"

#include <utility>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::urom {

Status OobAllgather::begin(const doca_urom_domain_oob_coll& oob, std::string part) {
    oob_ = oob;
    const size_t size = part.size();
    buffers_ = std::make_unique<Buffers>(std::move(part), std::string(size * oob.n_oob_indexes, '\0'));
    request_ = nullptr;
    const Status status =
        call(oob.allgather, buffers_->sent.data(), buffers_->received.data(), size, oob.coll_info, &request_);
    pending_ = status == DOCA_SUCCESS || status == DOCA_ERROR_IN_PROGRESS;
    return pending_ ? DOCA_ERROR_IN_PROGRESS : fail(status, "the domain's allgather callback failed");
}

Status OobAllgather::test() {
    const Status status = call(oob_.req_test, request_);
    if (status == DOCA_ERROR_IN_PROGRESS) return status;
    pending_ = false;
    std::ignore = call(oob_.req_free, request_);
    return status == DOCA_SUCCESS ? status : fail(status, "the domain's req_test callback failed");
}

std::string_view OobAllgather::part(size_t index) const {
    const size_t size = buffers_->sent.size();
    return std::string_view(buffers_->received).substr(index * size, size);
}

void OobAllgather::reset() {
    if (std::exchange(pending_, false)) {
        // The program's allgather may go on using the buffers for any time, so they are never freed.
        std::ignore = call(oob_.req_free, request_);
        keep_forever(buffers_.release());
    }
    buffers_.reset();
}

}  // namespace softdpu::urom
