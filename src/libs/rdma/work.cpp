// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/work.hpp"

#include <cstring>

#include "libs/rdma/rdma.hpp"
#include "runtime/core/memory/copy.hpp"
#include "runtime/core/sync_event/remote_net.hpp"

namespace softdpu::rdma {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

struct Right {
    uint32_t flag;
    const char* name;
};

Right right_for(Op op) {
    if (op == Op::kRead || op == Op::kEventGet) return {DOCA_ACCESS_FLAG_RDMA_READ, "READ"};
    if (op == Op::kWrite || op == Op::kWriteImm || op == Op::kEventSet) return {DOCA_ACCESS_FLAG_RDMA_WRITE, "WRITE"};
    return {DOCA_ACCESS_FLAG_RDMA_ATOMIC, "ATOMIC"};
}

/// On a card, a remote key opens only its own process's memory, over that process's connections.
Status check_exported_by(const link::Token& process, const link::Import& import) {
    if (import.maker() == process) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED,
                "the remote memory was exported by another process than this connection's peer");
}

size_t room_of(const Buf* buf) {
    size_t room = 0;
    for (; buf != nullptr && buf->live(); buf = buf->next()) room += buf->room();
    return room;
}

}  // namespace

Rdma& Work::rdma() const { return static_cast<Rdma&>(context()); }

void Work::set_event(const doca_sync_event_remote_net* handle) {
    event_ = const_cast<doca_sync_event_remote_net*>(handle);
    event_word_ = handle != nullptr ? self(handle).word : nullptr;
}

Status Work::check_local(bool written, size_t& bytes) const {
    const Buf* first = written ? destination : source;
    bytes = 0;
    if (first == nullptr) return DOCA_SUCCESS;
    SOFTDPU_TRY(written ? check_destination(bytes) : check_source(bytes));
    const bool receives = op == Op::kReceive;
    const uint32_t most = receives ? rdma().properties.receive_list_length : rdma().properties.send_list_length;
    if (first->next() == nullptr || first->list_length() <= most) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the list has {} buffers, and the context takes {}; see doca_rdma_{}",
                first->list_length(), most,
                receives ? "task_receive_set_dst_buf_list_len" : "set_max_send_buf_list_len");
}

Status Work::check_remote(const Buf* buf, const char* role) const {
    if (buf == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the {} buffer is null", role);
    SOFTDPU_TRY(buf->check_live());
    if (buf->mmap().remote()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the {} must be in an mmap made from the peer's doca_mmap_export_rdma", role);
}

Status Work::check_word(const Buf* buf, const char* role) const {
    if (const size_t bytes = buf->data_length() + buf->room(); bytes < kWord)
        return fail(DOCA_ERROR_INVALID_VALUE, "the {} has {} bytes from its data on; it needs 8", role, bytes);
    return DOCA_SUCCESS;
}

Status Work::validate_write() {
    SOFTDPU_TRY(check_local(false, length));
    if (length == 0 && destination == nullptr) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_remote(destination, "destination"));
    if (destination->room() < length) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has room for {} bytes after its data; the source has {} bytes",
                    destination->room(), length);
    }
    output_length_ = length;
    return DOCA_SUCCESS;
}

Status Work::validate_read() {
    SOFTDPU_TRY(check_local(true, length));
    if (source != nullptr) SOFTDPU_TRY(check_remote(source, "source"));
    output_length_ = length = std::min(length, source != nullptr ? source->data_length() : 0);
    return DOCA_SUCCESS;
}

Status Work::validate_atomic() {
    if (op != Op::kEventAdd) {
        SOFTDPU_TRY(check_remote(source, "destination"));
        SOFTDPU_TRY(check_word(source, "destination"));
        if (reinterpret_cast<uintptr_t>(source->data()) % kWord != 0) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the destination's data is at {}; it must be a multiple of 8",
                        static_cast<void*>(source->data()));
        }
    }
    if (destination == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the result buffer is null");
    SOFTDPU_TRY(check_destination(length));
    SOFTDPU_TRY(check_word(destination, "result buffer"));
    output_length_ = kWord - std::min(kWord, destination->data_length());
    length = kWord;
    return DOCA_SUCCESS;
}

Status Work::validate_event() {
    if (event_word_.expired()) return fail(DOCA_ERROR_INVALID_VALUE, "the sync event is null, or was destroyed");
    if (op == Op::kEventAdd) return validate_atomic();
    SOFTDPU_TRY(op == Op::kEventGet ? check_destination(length) : check_source(length));
    if (length < kWord) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the {} has {} bytes; it needs 8",
                    op == Op::kEventGet ? "destination's room" : "source's data", length);
    }
    length = kWord;
    output_length_ = op == Op::kEventGet ? kWord : 0;
    return DOCA_SUCCESS;
}

Status Work::validate() {
    if (op == Op::kReceive) return check_local(true, length);
    if (connection == nullptr || &connection->adapter().context() != &context())
        return fail(DOCA_ERROR_INVALID_VALUE, "the connection is null, or belongs to another context");
    if (op == Op::kSend || op == Op::kSendImm) SOFTDPU_TRY(check_local(false, length));
    if (op == Op::kWrite || op == Op::kWriteImm) SOFTDPU_TRY(validate_write());
    if (op == Op::kRead) SOFTDPU_TRY(validate_read());
    if (op == Op::kCompareSwap || op == Op::kFetchAdd) SOFTDPU_TRY(validate_atomic());
    if (op >= Op::kEventGet) SOFTDPU_TRY(validate_event());
    return context().device().check_limit(Cap::kRdmaMaxMessageSize, "the length", length);
}

Status Work::depart() { return rdma().take_place(op == Op::kReceive); }

void Work::arrive() {
    held_word_.reset();
    rdma().free_place(op == Op::kReceive);
}

Status Work::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    if (source != nullptr) {
        start_ = Reader(*source);
        word_ = {&source->mmap(), source->data()};
    }
    if (destination != nullptr) {
        to_ = Writer(*destination);
        result_ = {&destination->mmap(), destination->data()};
        room_at_submit_ = room_of(destination);
    }
    if (op >= Op::kEventGet && op != Op::kReceive) held_word_ = event_word_.lock();
    accessed = !reaches_memory();
    rewind();
    rdma().post(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

void Work::complete() {
    // Another task in flight may have begun at the same place, and have grown the data already.
    if (const size_t room = room_of(destination); destination != nullptr && room < room_at_submit_)
        output_length_ -= std::min(output_length_, room_at_submit_ - room);
    context().tasks().complete(*this, outcome);
}

void Work::abandon() { rdma().shut_down(); }

void Work::rewind() {
    from_ = start_;
    moved = 0;
}

Status Work::access_word(link::Import& import, size_t offset) {
    uint64_t value = operand;
    uint64_t old = 0;
    link::Atomic operation = op == Op::kCompareSwap ? link::Atomic::kCompareSwap : link::Atomic::kAdd;
    if (op == Op::kEventGet) operation = link::Atomic::kLoad;
    if (op == Op::kEventSet) {
        operation = link::Atomic::kSwap;
        SOFTDPU_TRY(read_bytes(start_, &value, kWord));
    }
    SOFTDPU_TRY(import.atomic(operation, offset, kWord, value, expected, old));
    if (op == Op::kEventSet) return DOCA_SUCCESS;
    if (op == Op::kEventGet) return write_bytes(to_, &old, kWord);
    if (link::Import* holder = result_.mmap->imported()) return holder->write(result_.offset(), &old, kWord);
    std::memcpy(result_.address, &old, kWord);
    return DOCA_SUCCESS;
}

Status Work::access(uint32_t permissions, const link::Token& peer_process) {
    const SubjectScope subject(kind());
    accessed = true;
    if (length == 0) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_operands_kept());
    const Right right = right_for(op);
    if ((permissions & right.flag) == 0) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the peer's context lacks DOCA_ACCESS_FLAG_RDMA_{}; see doca_rdma_set_permissions", right.name);
    }
    if (op >= Op::kEventGet) {
        SOFTDPU_TRY(check_exported_by(peer_process, *held_word_));
        return access_word(*held_word_, 0);
    }
    const Mmap& remote = op == Op::kWrite || op == Op::kWriteImm ? *result_.mmap : *word_.mmap;
    SOFTDPU_TRY(check_exported_by(peer_process, *remote.imported()));
    if (!remote.permits(right.flag))
        return fail(DOCA_ERROR_NOT_PERMITTED, "the peer's mmap was exported without DOCA_ACCESS_FLAG_RDMA_{}",
                    right.name);
    if (op < Op::kCompareSwap) return copy_bytes(start_, to_, length);
    return access_word(*remote.imported(), word_.offset());
}

Status Work::peek_bytes(std::span<uint8_t> stage, link::Bytes& bytes) const {
    const size_t size = op == Op::kWriteImm ? 0 : std::min(length - moved, stage.size());
    bytes = stage.first(size);
    if (size == 0) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_operands_kept());
    if (from_.mmap().imported() != nullptr || from_.contiguous() < size) return read_bytes(from_, stage.data(), size);
    bytes = {from_.address(), size};
    return DOCA_SUCCESS;
}

void Work::pass_bytes(size_t count) {
    if (count > 0) from_.advance(count);
    moved += count;
}

Status Work::take_bytes(link::Bytes bytes) {
    if (bytes.empty()) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_operands_kept());
    SOFTDPU_TRY(write_bytes(to_, bytes.data(), bytes.size()));
    to_.advance(bytes.size());
    output_length_ = moved += bytes.size();
    return DOCA_SUCCESS;
}

}  // namespace softdpu::rdma
