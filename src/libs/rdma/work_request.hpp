// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_rdma.h>

#include "runtime/core/memory/buf_cursor.hpp"
#include "runtime/core/task/task.hpp"

namespace softdpu::rdma {

class QueuePair;
class Rdma;

/// The order matters: the opcodes up to kWriteImm consume a receive at the peer, those from kWriteImm to kEventAdd
/// access its memory, and the three from kEventGet on use a sync event.
enum class WrOpcode : uint8_t {
    kSend,
    kSendImm,
    kWriteImm,
    kWrite,
    kRead,
    kCompareSwap,
    kFetchAdd,
    kEventGet,
    kEventSet,
    kEventAdd,
    kReceive
};

/// An RDMA task of any opcode. For an atomic, `source` is the remote word and `destination` receives its old value.
/// While in flight it belongs to the HCA, whose lock guards it.
class RdmaWorkRequest : public Task, public QueueLinks<RdmaWorkRequest> {
public:
    explicit RdmaWorkRequest(WrOpcode operation) : op(operation) {}

    bool is_message() const { return op <= WrOpcode::kWriteImm; }
    bool reaches_memory() const { return op >= WrOpcode::kWriteImm; }
    void set_event(const doca_sync_event_remote_net* handle);
    doca_sync_event_remote_net* event() const { return event_; }

    /// Performs the one-sided access, if the peer's context `permissions` and its mmap allow it. A read or a write
    /// also performs those of its kind that follow it in the send queue, if they can share its system call.
    Status access(uint32_t permissions, const link::Token& peer_process);
    /// Returns a message's next bytes, at most the size of `bounce_buffer`: in place if possible, or else copied there.
    Status peek_bytes(std::span<uint8_t> bounce_buffer, link::Bytes& bytes) const;
    /// The bytes of a send that has not begun, if they are one piece of this process's memory.
    std::optional<link::Bytes> plain_message() const;
    void consume_bytes(size_t count);
    /// Restarts a message from its first byte, for a retry.
    void rewind();
    /// Completes the task with `outcome`.
    void complete();
    /// Appends a fragment to a receive's destination.
    Status receive_bytes(link::Bytes bytes);

    const WrOpcode op;
    /// For a receive, the queue pair on which its message came.
    QueuePair* connection = nullptr;
    doca_be32_t immediate = 0;
    uint64_t operand = 0;
    uint64_t expected = 0;

    /// The bytes to move; for a receive, its room until a message has come.
    size_t length = 0;
    size_t moved = 0;
    bool accessed = false;
    doca_rdma_opcode opcode = DOCA_RDMA_OPCODE_RECV_SEND;
    Status outcome = DOCA_SUCCESS;

private:
    Status validate() override;
    Status on_submit() override;
    void on_completion() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void on_cancel() override;

    Rdma& rdma() const;
    Status check_local(bool written, size_t& bytes) const;
    Status check_remote(const Buf* buf, const char* role) const;
    Status check_word(const Buf* buf, const char* role) const;
    Status validate_write();
    Status validate_read();
    Status validate_atomic();
    Status validate_event();
    Status access_word(link::Import& import, size_t offset);
    const Mmap& remote_map() const;
    Status copy_with_followers();

    doca_sync_event_remote_net* event_ = nullptr;
    std::weak_ptr<link::Import> event_word_;
    std::shared_ptr<link::Import> held_word_;
    // As on a card, the addresses are captured at submission.
    BufReader start_{};
    BufReader from_{};
    BufWriter to_{};
    size_t room_at_submit_ = 0;
    /// Where the data of the source and of the destination began at submission.
    struct MmapAddress {
        const Mmap* mmap = nullptr;
        uint8_t* address = nullptr;

        size_t offset() const { return address - mmap->address(); }
    } source_at_, destination_at_;
};

template <WrOpcode kOp, class CHandle>
class TypedWorkRequest;

}  // namespace softdpu::rdma

#define SOFTDPU_RDMA_TASKS(X)                      \
    X(receive, kReceive)                           \
    X(send, kSend)                                 \
    X(send_imm, kSendImm)                          \
    X(write, kWrite)                               \
    X(write_imm, kWriteImm)                        \
    X(read, kRead)                                 \
    X(atomic_cmp_swp, kCompareSwap)                \
    X(atomic_fetch_add, kFetchAdd)                 \
    X(remote_net_sync_event_get, kEventGet)        \
    X(remote_net_sync_event_notify_set, kEventSet) \
    X(remote_net_sync_event_notify_add, kEventAdd)

#define SOFTDPU_RDMA_HANDLE(type, op)                                                                            \
    struct doca_rdma_task_##type                                                                                 \
        : softdpu::Handle<doca_rdma_task_##type,                                                                 \
                          softdpu::rdma::TypedWorkRequest<softdpu::rdma::WrOpcode::op, doca_rdma_task_##type>> { \
        static constexpr const char* kName = "rdma." #type;                                                      \
    };
SOFTDPU_RDMA_TASKS(SOFTDPU_RDMA_HANDLE)
#undef SOFTDPU_RDMA_HANDLE

namespace softdpu::rdma {

/// The work request behind one of DOCA's task handles.
template <WrOpcode kOp, class CHandle>
class TypedWorkRequest final : public RdmaWorkRequest, public CHandle {
public:
    static constexpr TaskKind kKind{.name = CHandle::kName,
                                    .supported = Cap::kRdma,
                                    .max_list_length = Cap::kRdmaMaxListLen,
                                    .waits = true,
                                    .takes_imports = true};
    TypedWorkRequest() : RdmaWorkRequest(kOp) {}
};

}  // namespace softdpu::rdma
