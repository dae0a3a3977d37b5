// SPDX-License-Identifier: Apache-2.0
// A queue pair's data transfer: fragments, acknowledgements and receiver-not-ready (RNR) retries.
#include <cstring>

#include "libs/rdma/soft_hca.hpp"

namespace softdpu::rdma {
namespace {

/// The time that each RNR retry adds to the deadline. As in verbs, a count of 7 means no limit.
constexpr std::chrono::milliseconds kRetryTime{20};
constexpr uint8_t kInfiniteRetries = 7;
constexpr int kMessagesPerTurn = 16;
/// The longest sends that are packed together. Packing costs a copy, and saves a ring's fences or a system call.
constexpr size_t kMaxPackedOnRing = 512;
constexpr size_t kMaxPackedOnNetwork = 16 << 10;

}  // namespace

bool QueuePair::advance() {
    if (!qp_.channel) return false;
    link::Channel& channel = *qp_.channel;
    const uint32_t received = qp_.received;
    int taken = 0;
    for (; taken < kMessagesPerTurn; ++taken, channel.pop()) {
        const std::optional<link::Bytes> message = channel.peek();
        if (!message) break;
        const Status status = handle_message(*message);
        if (status == DOCA_SUCCESS) continue;
        if (qp_.parked) break;
        enter_error_state(DOCA_ERROR_IO_FAILED);
        return true;
    }
    acknowledge(false);
    const bool sent = progress_sends();
    if (!qp_.channel) return true;
    channel.flush();
    if (!channel.has_ended()) return taken > 0 || sent || qp_.received != received;
    handle_peer_close();
    return true;
}

Status QueuePair::fail_out_of_turn(const RdmaFrame& frame) const {
    return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent an RDMA frame of kind {} that is malformed or out of turn",
                qp_.channel->peer_name(), frame.kind);
}

Status QueuePair::handle_message(link::Bytes message) {
    link::Bytes rest = message.subspan(std::min(qp_.handled, message.size()));
    do {
        qp_.handled = message.size() - rest.size();
        SOFTDPU_TRY(handle_frame(rest));
    } while (!rest.empty());
    qp_.handled = 0;
    return DOCA_SUCCESS;
}

Status QueuePair::handle_frame(link::Bytes& rest) {
    RdmaFrame frame;
    if (rest.size() < sizeof(frame)) return fail_out_of_turn(frame);
    std::memcpy(&frame, rest.data(), sizeof(frame));
    link::Bytes body = rest.subspan(sizeof(frame));
    if (frame.kind == RdmaFrame::kData) body = body.first(std::min<size_t>(body.size(), frame.length - frame.offset));
    rest = rest.subspan(sizeof(frame) + body.size());
    if (frame.kind == RdmaFrame::kAccept && state() == State::kConnecting && body.size() == sizeof(HandshakeInfo)) {
        std::ranges::copy(body.last(sizeof(link::Token)), qp_.peer_process.begin());
        qp_.peer_permissions = frame.value;
        become_open();
        return DOCA_SUCCESS;
    }
    if (state() != State::kOpen || frame.kind < RdmaFrame::kData || frame.kind > RdmaFrame::kReserved)
        return fail_out_of_turn(frame);
    const bool takes_receive = frame.kind == RdmaFrame::kData || frame.kind == RdmaFrame::kReserve;
    return takes_receive ? handle_data(frame, body) : handle_control(frame);
}

Status QueuePair::match_receive(const RdmaFrame& frame) {
    // The send of a parked message has failed if its connection was closed meanwhile.
    const bool withdrawn = std::exchange(qp_.parked, false) && qp_.channel->peer_gone();
    if (withdrawn || frame.sequence != qp_.received || frame.offset != 0)
        return DOCA_SUCCESS;  // This frame may follow a discarded one, and will then be sent again.
    if (frame.opcode > DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM) return fail_out_of_turn(frame);
    qp_.receiving = hca_.receives.take(waiter_);
    if (qp_.receiving == nullptr) {
        qp_.parked = frame.may_wait != 0 && qp_.send_queue.empty() && !qp_.channel->peer_gone();
        if (qp_.parked) return DOCA_ERROR_AGAIN;
        send_control(RdmaFrame::kRnrNak);
        return DOCA_SUCCESS;
    }
    RdmaWorkRequest& receive = *qp_.receiving;
    receive.connection = this;
    if (frame.opcode != DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM && frame.length > receive.length) {
        send_control(RdmaFrame::kTooLong, receive.length);
        return fail(DOCA_ERROR_IO_FAILED, "a message of {} bytes came for a receive task with room for {}",
                    frame.length, receive.length);
    }
    receive.length = frame.length;
    receive.opcode = static_cast<doca_rdma_opcode>(frame.opcode);
    receive.immediate = frame.value;
    return DOCA_SUCCESS;
}

Status QueuePair::handle_data(const RdmaFrame& frame, link::Bytes bytes) {
    if (qp_.receiving == nullptr) SOFTDPU_TRY(match_receive(frame));
    if (qp_.receiving == nullptr) return DOCA_SUCCESS;
    if (frame.kind == RdmaFrame::kReserve) return send_control(RdmaFrame::kReserved), DOCA_SUCCESS;
    RdmaWorkRequest& receive = *qp_.receiving;
    const size_t due = receive.opcode != DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM ? receive.length : 0;
    if (frame.offset != receive.moved || bytes.size() > due - receive.moved) return fail_out_of_turn(frame);
    SOFTDPU_TRY(receive.receive_bytes(bytes));
    if (receive.moved < due) return DOCA_SUCCESS;
    ++qp_.received;
    hca_.finish(*std::exchange(qp_.receiving, nullptr), DOCA_SUCCESS);
    return DOCA_SUCCESS;
}

Status QueuePair::handle_control(const RdmaFrame& frame) {
    if (frame.sequence - qp_.acknowledged > qp_.sent - qp_.acknowledged) return fail_out_of_turn(frame);
    for (; qp_.acknowledged != frame.sequence; ++qp_.acknowledged) {
        hca_.finish(qp_.send_queue.pop(), DOCA_SUCCESS);
        qp_.deadline = kNever;
    }
    if (frame.kind == RdmaFrame::kAck) return DOCA_SUCCESS;
    if (qp_.send_queue.empty()) return fail_out_of_turn(frame);
    if (frame.kind == RdmaFrame::kTooLong) {
        return fail(DOCA_ERROR_IO_FAILED, "the message has {} bytes, and the peer's receive task has room for {}",
                    qp_.send_queue.front()->length, frame.length);
    }
    qp_.reservation =
        frame.kind == RdmaFrame::kReserved ? QpContext::Reservation::kGranted : QpContext::Reservation::kNone;
    qp_.paused = frame.kind == RdmaFrame::kRnrNak;
    if (!qp_.paused) return DOCA_SUCCESS;
    for (RdmaWorkRequest* wr = qp_.send_queue.front(); wr != nullptr;
         wr = IntrusiveQueue<RdmaWorkRequest>::after(*wr)) {
        wr->rewind();
        if (wr == qp_.unsent) break;
    }
    qp_.unsent = qp_.send_queue.front();
    qp_.sent = qp_.acknowledged;
    const uint8_t retries = hca_.properties().rnr_retry_count;
    if (retries == 0) return fail(DOCA_ERROR_IO_FAILED, "the peer had no receive task, and rnr_retry_count is 0");
    if (retries != kInfiniteRetries) set_deadline(retries * kRetryTime);
    return DOCA_SUCCESS;
}

void QueuePair::on_receive_free() {
    if (qp_.parked) return void(advance());
    hca_.add_deadline(hca_.receives.promise(waiter_));
    send_control(RdmaFrame::kReady);
}

bool QueuePair::send(const RdmaFrame& frame, link::Bytes body) const {
    return qp_.channel->send(link::bytes_of(frame), body) == DOCA_SUCCESS;
}

void QueuePair::send_handshake(RdmaFrame::Kind kind) {
    const HandshakeInfo info{qp_.peer, qp_.own, link::process_token()};
    std::ignore = qp_.channel->post(link::bytes_of(RdmaFrame{.kind = kind, .value = hca_.properties().permissions}),
                                    link::bytes_of(info));
}

void QueuePair::send_control(RdmaFrame::Kind kind, uint64_t length) {
    std::ignore =
        qp_.channel->post(link::bytes_of(RdmaFrame{.kind = kind, .sequence = qp_.received, .length = length}));
    qp_.ack_sent = qp_.received;
}

void QueuePair::acknowledge(bool last) {
    if (state() != State::kOpen || qp_.ack_sent == qp_.received) return;
    if (last) return send_control(RdmaFrame::kAck);
    if (send({.kind = RdmaFrame::kAck, .sequence = qp_.received})) qp_.ack_sent = qp_.received;
}

/// A write with immediate data must change nothing if its RNR retries run out, so it first reserves a receive. Returns
/// whether the request may go ahead. With unlimited retries, the round trip is skipped.
bool QueuePair::reserve_receive(const RdmaWorkRequest& wr) {
    if (wr.op != WrOpcode::kWriteImm || hca_.properties().rnr_retry_count == kInfiniteRetries) return true;
    if (qp_.reservation == QpContext::Reservation::kNone && send(frame_for(RdmaFrame::kReserve, wr, qp_.sent)))
        qp_.reservation = QpContext::Reservation::kSent;
    if (qp_.reservation != QpContext::Reservation::kGranted) return false;
    qp_.reservation = QpContext::Reservation::kNone;
    return true;
}

bool QueuePair::progress_sends() {
    bool worked = false;
    for (; state() == State::kOpen && qp_.unsent != nullptr && !qp_.paused; worked = true) {
        RdmaWorkRequest& wr = *qp_.unsent;
        if (!wr.accessed) {
            // A one-sided access must not overtake an earlier message, nor happen at all if that message fails.
            if (&wr != qp_.send_queue.front() || qp_.channel->peer_gone() || !reserve_receive(wr)) break;
            if (const Status status = wr.access(qp_.peer_permissions, qp_.peer_process); status != DOCA_SUCCESS) {
                enter_error_state(status == DOCA_ERROR_TIME_OUT ? DOCA_ERROR_IO_FAILED : status);
                return true;
            }
        }
        if (wr.is_message()) {
            const bool packs = packable(IntrusiveQueue<RdmaWorkRequest>::after(wr)) && packable(&wr);
            if (!(packs ? send_packed() : send_fragment(wr))) break;
        } else {
            qp_.unsent = IntrusiveQueue<RdmaWorkRequest>::after(wr);
            hca_.finish(qp_.send_queue.pop(), DOCA_SUCCESS);
        }
    }
    return worked;
}

RdmaFrame QueuePair::frame_for(RdmaFrame::Kind kind, const RdmaWorkRequest& wr, uint32_t sequence) const {
    static_assert(static_cast<int>(WrOpcode::kSendImm) == DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM &&
                  static_cast<int>(WrOpcode::kWriteImm) == DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM);
    const bool may_wait = hca_.properties().rnr_retry_count == kInfiniteRetries;
    return {kind,      sequence, wr.immediate, static_cast<uint16_t>(wr.op), static_cast<uint16_t>(may_wait),
            wr.length, wr.moved};
}

std::optional<link::Bytes> QueuePair::packable(const RdmaWorkRequest* wr) const {
    if (wr == nullptr || wr->length > kMaxPackedOnNetwork) return std::nullopt;
    if (wr->length > kMaxPackedOnRing && qp_.channel->shared_area() != nullptr) return std::nullopt;
    return wr->plain_message();
}

bool QueuePair::send_packed() {
    RdmaWorkRequest* wr = qp_.unsent;
    const SubjectScope access(wr->kind());
    const std::span<uint8_t> buffer = hca_.bounce_buffer();
    size_t used = 0;
    uint32_t sequence = qp_.sent;
    for (; const auto bytes = packable(wr); wr = IntrusiveQueue<RdmaWorkRequest>::after(*wr)) {
        if (used + sizeof(RdmaFrame) + bytes->size() > buffer.size()) break;
        const RdmaFrame frame = frame_for(RdmaFrame::kData, *wr, sequence++);
        std::memcpy(&buffer[used], &frame, sizeof(frame));
        std::ranges::copy(*bytes, buffer.data() + used + sizeof(frame));
        used += sizeof(frame) + bytes->size();
    }
    if (qp_.channel->send(buffer.first(used)) != DOCA_SUCCESS) return false;
    qp_.sent = sequence;
    qp_.unsent = wr;
    return true;
}

bool QueuePair::send_fragment(RdmaWorkRequest& wr) {
    const SubjectScope access(wr.kind());
    const size_t most = std::min(kMaxFragment, qp_.channel->fragment_size() - sizeof(RdmaFrame));
    link::Bytes bytes;
    if (wr.peek_bytes(hca_.bounce_buffer().first(most), bytes) != DOCA_SUCCESS) {
        enter_error_state(DOCA_ERROR_IO_FAILED);
        return false;
    }
    if (!send(frame_for(RdmaFrame::kData, wr, qp_.sent), bytes)) return false;
    wr.consume_bytes(bytes.size());
    if (wr.op != WrOpcode::kWriteImm && wr.moved < wr.length) return true;
    ++qp_.sent;
    qp_.unsent = IntrusiveQueue<RdmaWorkRequest>::after(wr);
    return true;
}

}  // namespace softdpu::rdma
