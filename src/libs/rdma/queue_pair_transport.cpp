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

}  // namespace

bool QueuePair::advance() {
    if (!qp_.channel) return false;
    link::Channel& channel = *qp_.channel;
    int taken = 0;
    for (; taken < kMessagesPerTurn; ++taken, channel.pop()) {
        const std::optional<link::Bytes> message = channel.peek();
        if (!message) break;
        if (handle_frame(*message) == DOCA_SUCCESS) continue;
        enter_error_state(DOCA_ERROR_IO_FAILED);
        return true;
    }
    acknowledge(false);
    const bool sent = progress_sends();
    if (!qp_.channel) return true;
    channel.flush();
    if (!channel.has_ended()) return taken > 0 || sent;
    handle_peer_close();
    return true;
}

Status QueuePair::fail_out_of_turn(const RdmaFrame& frame) const {
    return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent an RDMA frame of kind {} that is malformed or out of turn",
                qp_.channel->peer_name(), frame.kind);
}

Status QueuePair::handle_frame(link::Bytes message) {
    RdmaFrame frame;
    if (message.size() < sizeof(frame)) return fail_out_of_turn(frame);
    std::memcpy(&frame, message.data(), sizeof(frame));
    if (frame.kind == RdmaFrame::kAccept && state() == State::kConnecting &&
        message.size() == sizeof(frame) + sizeof(HandshakeInfo)) {
        std::ranges::copy(message.last(sizeof(link::Token)), qp_.peer_process.begin());
        qp_.peer_permissions = frame.value;
        become_open();
        return DOCA_SUCCESS;
    }
    if (state() != State::kOpen || frame.kind < RdmaFrame::kData || frame.kind > RdmaFrame::kReserved)
        return fail_out_of_turn(frame);
    const bool takes_receive = frame.kind == RdmaFrame::kData || frame.kind == RdmaFrame::kReserve;
    return takes_receive ? handle_data(frame, message.subspan(sizeof(frame))) : handle_control(frame);
}

Status QueuePair::handle_data(const RdmaFrame& frame, link::Bytes bytes) {
    const bool has_bytes = frame.opcode != DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM;
    if (qp_.receiving == nullptr) {
        if (frame.sequence != qp_.received || frame.offset != 0)
            return DOCA_SUCCESS;  // This frame follows a discarded one, and will be sent again.
        if (frame.opcode > DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM) return fail_out_of_turn(frame);
        qp_.receiving = hca_.take_receive();
        if (qp_.receiving == nullptr) {
            qp_.rnr_sent = true;
            send_control(RdmaFrame::kRnrNak);
            hca_.note_rnr();
            return DOCA_SUCCESS;
        }
        RdmaWorkRequest& receive = *qp_.receiving;
        receive.connection = this;
        if (has_bytes && frame.length > receive.length) {
            send_control(RdmaFrame::kTooLong, receive.length);
            return fail(DOCA_ERROR_IO_FAILED, "a message of {} bytes came for a receive task with room for {}",
                        frame.length, receive.length);
        }
        receive.length = frame.length;
        receive.opcode = static_cast<doca_rdma_opcode>(frame.opcode);
        receive.immediate = frame.value;
    }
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

void QueuePair::on_receive_posted() {
    if (state() != State::kOpen || !std::exchange(qp_.rnr_sent, false)) return;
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
    if (qp_.reservation == QpContext::Reservation::kNone &&
        send({RdmaFrame::kReserve, qp_.sent, wr.immediate, static_cast<uint32_t>(wr.op), wr.length, 0})) {
        qp_.reservation = QpContext::Reservation::kSent;
    }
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
            if (!send_fragment(wr)) break;
        } else {
            qp_.unsent = IntrusiveQueue<RdmaWorkRequest>::after(wr);
            hca_.finish(qp_.send_queue.pop(), DOCA_SUCCESS);
        }
    }
    return worked;
}

bool QueuePair::send_fragment(RdmaWorkRequest& wr) {
    const SubjectScope access(wr.kind());
    link::Bytes bytes;
    if (wr.peek_bytes(hca_.bounce_buffer(), bytes) != DOCA_SUCCESS) {
        enter_error_state(DOCA_ERROR_IO_FAILED);
        return false;
    }
    static_assert(static_cast<int>(WrOpcode::kSendImm) == DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM &&
                  static_cast<int>(WrOpcode::kWriteImm) == DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM);
    if (!send({RdmaFrame::kData, qp_.sent, wr.immediate, static_cast<uint32_t>(wr.op), wr.length, wr.moved}, bytes))
        return false;
    wr.consume_bytes(bytes.size());
    if (wr.op != WrOpcode::kWriteImm && wr.moved < wr.length) return true;
    ++qp_.sent;
    qp_.unsent = IntrusiveQueue<RdmaWorkRequest>::after(wr);
    return true;
}

}  // namespace softdpu::rdma
