// SPDX-License-Identifier: Apache-2.0
// The importing side.
#include <unistd.h>

#include <algorithm>

#include "runtime/link/memory/exporter_session.hpp"
#include "runtime/link/memory/kernel_copy.hpp"
#include "runtime/link/node/route.hpp"

namespace softdpu::link {
namespace {

class DelegatedExport final : public Export {
public:
    DelegatedExport(std::shared_ptr<ExporterSession> session, const ExportDescriptor& descriptor)
        : session_(std::move(session)), descriptor_(descriptor) {}
    ~DelegatedExport() override {
        if (session_->inherited()) return;
        // A failure means that the export has already ended.
        std::ignore = session_->call({MemoryRequest::kRevoke, 0, descriptor_.key, 0, 0, 0, 0}, {}, {});
    }

    Bytes descriptor() const override { return bytes_of(descriptor_); }
    void notify(size_t /*offset*/, uint64_t /*value*/) override {}

private:
    std::shared_ptr<ExporterSession> session_;
    ExportDescriptor descriptor_;
};

class ImportImpl final : public Import {
public:
    Status open(Bytes bytes, const NodeRoute* route) {
        SOFTDPU_TRY(ExportDescriptor::parse(bytes, descriptor_));
        if (route != nullptr) exporter_token_ = route->maker;
        Status status = ExporterSession::find(descriptor_, route, session_);
        if (status == DOCA_SUCCESS) {
            status = session_->call({MemoryRequest::kAttach, 0, descriptor_.key, 0, 0, 0, 0}, {},
                                    {reinterpret_cast<uint8_t*>(&range_), sizeof(range_)});
        }
        if (status == DOCA_ERROR_NOT_FOUND) {
            return fail(status,
                        "the descriptor is stale: its export was stopped, or its process has gone or is on "
                        "another node (SOFTDPU_DIR, SOFTDPU_NODE)");
        }
        SOFTDPU_TRY(status);
        target_.state = session_->access_state;
        target_.thread = range_.thread;
        target_.export_number = static_cast<uint32_t>(range_.export_number);
        target_.key = descriptor_.key;
        target_.key_address = range_.key_address;
        // Direct access needs both processes in one namespace of ids.
        direct_ = target_.state != nullptr && session_->pid == range_.process && target_.check_key() == 0;
        is_own_ = range_.process == ::getpid();
        if (direct_ && !is_own_ && range_.lifeline >= 0)
            mapped_ = MappedImport::open(session_->watch_exporter(range_), range_);
        debug("the import is reached {}", mapped_ != nullptr ? "through a mapping of its file"
                                          : direct_          ? "directly"
                                                             : "through the exporter's serving thread");
        return DOCA_SUCCESS;
    }

    uint64_t address() const override { return range_.address; }
    size_t length() const override { return range_.length; }
    uint32_t rights() const override { return range_.rights; }
    uint32_t label() const override { return range_.label; }
    const Token& exporter_token() const override { return exporter_token_; }

    Status transfer(Direction direction, Segments segments, size_t& done) override {
        SOFTDPU_TRY(keep_allowed(direction, segments));
        if (direct_ && !session_->inherited() && session_->exporter_is_alive()) {
            const int error = copy_directly(direction, segments, done);
            if (error == 0 || error == ESRCH) return report_failure(error == 0 ? DOCA_SUCCESS : DOCA_ERROR_NOT_FOUND);
            if (error == EFAULT) return fail_unmapped();
            if (error != ECANCELED) direct_ = false;
        }
        // A round trip reads all its sources before it writes, so no copy would see the output of an earlier one.
        if (is_own_ && std::ranges::any_of(segments, [this](const Segment& segment) { return meets_range(segment); }))
            segments = segments.first(1);
        return report_failure(session_->transfer(direction, descriptor_.key, segments, done));
    }

    Status atomic(Atomic operation, size_t offset, size_t width, uint64_t operand, uint64_t expected,
                  uint64_t& old) override {
        const MemoryRequest request{MemoryRequest::kAtomicWord,
                                    static_cast<uint32_t>(operation),
                                    descriptor_.key,
                                    offset,
                                    width,
                                    operand,
                                    expected};
        SOFTDPU_TRY(check(request));
        return report_failure(session_->call(request, {}, {}, &old));
    }

    Status watch(size_t offset, std::unique_ptr<Channel>& changes) override {
        const MemoryRequest request{MemoryRequest::kWatchWord, 0, descriptor_.key, offset, 8, 0, 0};
        SOFTDPU_TRY(check(request));
        SOFTDPU_TRY(session_->check_not_inherited());
        BlockingChannel waiter;
        SOFTDPU_TRY(report_failure(waiter.open(descriptor_.service())));
        SOFTDPU_TRY(report_failure(waiter.send(bytes_of(request))));
        SOFTDPU_TRY(report_failure(waiter.wait_until([&] { return waiter.channel->flush(); })));
        waiter.channel->leave();
        changes = std::move(waiter.channel);
        return DOCA_SUCCESS;
    }

    Status delegate(uint32_t rights, uint32_t label, std::unique_ptr<Export>& made) override {
        const ExportDescriptor delegated = ExportDescriptor::make(descriptor_.exporter, random_token());
        SOFTDPU_TRY(report_failure(
            session_->call({MemoryRequest::kDelegate, 0, descriptor_.key, 0, 0, rights, label}, delegated.key, {})));
        made = std::make_unique<DelegatedExport>(session_, delegated);
        return DOCA_SUCCESS;
    }

private:
    Status check(const MemoryRequest& request) const {
        const Status status = check_access(request, range_);
        if (status == DOCA_SUCCESS) return status;
        constexpr const char* kVerbs[] = {"", "read", "write", "operate atomically on", "watch"};
        return fail(status, "cannot {} {} bytes at offset {} of an import of {} bytes: {}", kVerbs[request.operation],
                    request.length, request.offset, range_.length,
                    status == DOCA_ERROR_NOT_PERMITTED ? "it was exported without that permission"
                                                       : "that is out of range or misaligned");
    }

    static Status report_failure(Status status) {
        const bool logged =
            status == DOCA_ERROR_TIME_OUT || status == DOCA_ERROR_IO_FAILED || status == DOCA_ERROR_BAD_STATE;
        if (status == DOCA_SUCCESS || logged) return status;
        return fail(DOCA_ERROR_IO_FAILED, "the imported memory is gone: its export was stopped, or its process ended");
    }

    /// For an import of this process's memory: whether the segment's local bytes are among the imported ones.
    bool meets_range(const Segment& segment) const {
        const auto here = reinterpret_cast<uintptr_t>(segment.here);
        return here < range_.address + range_.length && range_.address < here + segment.length;
    }

    /// Drops the segments from the first that the export does not allow. Fails if that leaves none.
    Status keep_allowed(Direction direction, Segments& segments) const {
        const auto operation = direction == Direction::kRead ? MemoryRequest::kReadRange : MemoryRequest::kWriteRange;
        const auto request_for = [&](const Segment& segment) {
            return MemoryRequest{operation, 0, {}, segment.offset, segment.length, 0, 0};
        };
        SOFTDPU_TRY(check(request_for(segments.front())));
        size_t count = 1;
        while (count < segments.size() && check_access(request_for(segments[count]), range_) == DOCA_SUCCESS) ++count;
        segments = segments.first(count);
        return DOCA_SUCCESS;
    }

    /// Tries the fastest way first. Only the last way tells why a copy fails, by an error as from `kernel_copy`.
    int copy_directly(Direction direction, Segments segments, size_t& done) {
        DirectAccessGuard guard(target_);
        done = mapped_ != nullptr ? mapped_->copy(direction, segments, guard) : 0;
        if (done == 0 && segments.size() > 1)
            done = kernel_copy_batch(direction, target_.thread, range_.address, segments, !is_own_, guard);
        if (done > 0) return 0;
        done = 1;
        const Segment& first = segments.front();
        return kernel_copy(direction, target_.thread, range_.address + first.offset, first.here, first.length, &guard);
    }

    ExportDescriptor descriptor_;
    std::shared_ptr<ExporterSession> session_;
    Token exporter_token_{};
    ExportInfo range_{};
    std::atomic<bool> direct_{false};
    bool is_own_ = false;
    DirectAccessTarget target_;
    std::unique_ptr<MappedImport> mapped_;
};

}  // namespace

Status Import::open(Bytes descriptor, std::unique_ptr<Import>& made, const NodeRoute* route) {
    auto import = std::make_unique<ImportImpl>();
    SOFTDPU_TRY(import->open(descriptor, route));
    made = std::move(import);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
