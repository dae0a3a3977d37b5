// SPDX-License-Identifier: Apache-2.0
// The netdev for pcap files. It is a module of its own, so that only programs that use it load libpcap.
#include <fcntl.h>
#include <pcap/pcap.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <string_view>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/text.hpp"
#include "runtime/netdev/netdev.hpp"
#include "runtime/netdev/provider/capture_format.hpp"

namespace softdpu::netdev {
namespace {

using Pcap = Owned<pcap_t, pcap_close>;
using Dumper = Owned<pcap_dumper_t, pcap_dump_close>;

Status fail_file(const std::string& path, std::string_view verb) {
    const Status status = errno == ENOENT   ? DOCA_ERROR_NOT_FOUND
                          : errno == EACCES ? DOCA_ERROR_NOT_PERMITTED
                                            : DOCA_ERROR_IO_FAILED;
    return fail(status, "cannot {} the capture file {}: {}", verb, quote(path), errno_text());
}

class CaptureReader {
public:
    CaptureReader(std::string path, Pace pace) : path_(std::move(path)), pace_(pace) {}

    Status open() {
        struct stat file_status{};
        if (::stat(path_.c_str(), &file_status) != 0) return fail_file(path_, "read");
        live_ = S_ISFIFO(file_status.st_mode);
        if (!live_ && !S_ISREG(file_status.st_mode)) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the capture file {} is neither a file nor a FIFO", quote(path_));
        }
        // Opening a FIFO for writing too prevents an end of file when other writers come and go.
        fd_ = PrivateDescriptor(
            [&] { return ::open(path_.c_str(), (live_ ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC); });
        if (!fd_) return fail_file(path_, "read");
        try {
            if (!live_) parser_.read_header();
            return DOCA_SUCCESS;
        } catch (const Error& error) {
            return fail(error.status(), "the file {} {}", quote(path_), error.what());
        }
    }

    bool is_live() const { return live_; }

    void read(FrameReceiver& receiver) {
        receiver_ = &receiver;
        receiver.set_lossless(true);
        try {
            if (live_) parser_.read_header();
            if (live_ || receiver.await_readiness()) replay_frames();
            if (receiver.stopping()) report_the_rest();
        } catch (const Error& error) {
            // The stop ends a FIFO's stream wherever it is.
            if (!live_ || !receiver.stopping()) report_damage(error);
        }
        fd_ = {};  // Closing gives a FIFO's writer an error, where it would otherwise hang.
    }

private:
    /// A wait for a FIFO's writer ends when the port stops.
    size_t read_bytes(std::span<uint8_t> to) {
        size_t done = 0;
        while (done < to.size()) {
            if (unread_.empty()) {
                const ssize_t length = ::read(fd_.get(), buffer_.data(), buffer_.size());
                if (length < 0 && errno != EAGAIN && errno != EINTR)
                    throw Error(DOCA_ERROR_IO_FAILED, "cannot be read: {}", errno_text());
                if (length == 0 || (length < 0 && receiver_ != nullptr && !receiver_->await_input(fd_.get()))) break;
                unread_ = std::span(buffer_).first(std::max<ssize_t>(length, 0));
            }
            const size_t size = std::min(unread_.size(), to.size() - done);
            std::copy_n(unread_.begin(), size, to.subspan(done).begin());
            unread_ = unread_.subspan(size);
            done += size;
        }
        return done;
    }

    void replay_frames() {
        bool has_warned = false;
        bool has_told_of_interfaces = false;
        while (receiver_->goes_on()) {
            const std::optional<CapturedFrame> frame = parser_.next();
            receiver_->count_dropped(Drop::kForeignLink, parser_.take_foreign_packets());
            if (!frame) return;
            if (parser_.mixes_interfaces() && !std::exchange(has_told_of_interfaces, true)) {
                warn(
                    "the capture file {} has several interfaces, so a packet that passed two of them arrives twice; "
                    "keep one with `tshark -r IN -Y 'sll.ifindex == N' -w OUT`",
                    quote(path_));
            }
            if (frame->was_cut && !std::exchange(has_warned, true)) {
                warn(
                    "the capture file {} has only the start of some frames, so zeros fill them to their length, and "
                    "their checksums are wrong; capture with -s 0",
                    quote(path_));
            }
            if (pace_ == Pace::kRecorded && !await_turn(*frame)) {
                ++skipped_;
                return;
            }
            receiver_->add_captured(frame->bytes);
            ++replayed_;
        }
    }

    /// A frame that is dated before its predecessor follows it at once.
    bool await_turn(const CapturedFrame& frame) {
        constexpr std::chrono::hours kLongestReplay{24 * 365};
        if (!first_turn_) first_turn_ = {frame.time, RunClock::now()};
        const auto delay = std::clamp<decltype(frame.time)>(frame.time - first_turn_->first, {}, kLongestReplay);
        return receiver_->await_time(first_turn_->second + std::chrono::duration_cast<RunClock::duration>(delay));
    }

    /// Counts a long file only for a moment, since a stop or an exit waits for it.
    void report_the_rest() {
        constexpr uint64_t kAlwaysCounted = 4096;
        const auto deadline = RunClock::now() + kExitPause / 4;
        bool is_exact = false;
        try {
            while (!is_exact && (skipped_ < kAlwaysCounted || RunClock::now() < deadline)) {
                is_exact = !parser_.next();
                skipped_ += is_exact ? 0 : 1;
            }
        } catch (const Error&) {
            is_exact = false;
        }
        if (skipped_ == 0) return;
        warn("the port has stopped after {} frames of {}; {}{} more were never replayed", replayed_, quote(path_),
             is_exact ? "" : "at least ", skipped_);
    }

    void report_damage(const Error& error) const {
        receiver_->flush();
        log_error(error.status(), "the file {} {}, so its replay ends there; pcapfix can repair a capture",
                  quote(path_), error.what());
        receiver_->count_dropped(Drop::kDamagedCapture, 1);
    }

    std::string path_;
    Pace pace_;
    PrivateDescriptor fd_;
    bool live_ = false;
    uint64_t replayed_ = 0;
    uint64_t skipped_ = 0;
    /// The time of the first frame in the capture, and in the replay.
    std::optional<std::pair<decltype(CapturedFrame::time), RunClock::time_point>> first_turn_;
    std::vector<uint8_t> buffer_ = std::vector<uint8_t>(1 << 16);
    std::span<const uint8_t> unread_;
    FrameReceiver* receiver_ = nullptr;
    CaptureParser parser_{std::bind_front(&CaptureReader::read_bytes, this)};
};

/// Whether this process has opened the file for output before. It has from now on.
bool was_written_before(const struct stat& file) {
    static constinit ProcessMutex mutex;
    static auto& files = *new std::set<std::pair<dev_t, ino_t>>;
    const MutexLock lock(mutex);
    return !files.emplace(file.st_dev, file.st_ino).second;
}

class CaptureWriter {
public:
    CaptureWriter() = default;
    CaptureWriter(const CaptureWriter&) = delete;
    CaptureWriter& operator=(const CaptureWriter&) = delete;
    ~CaptureWriter() {
        if (is_provisional_) ::unlink(path_.c_str());
    }

    Status open(const std::string& path) {
        path_ = path;
        if (struct stat file_status{}; ::stat(path.c_str(), &file_status) == 0 && S_ISFIFO(file_status.st_mode)) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the output {} is a FIFO, which could stall the pipes; use a file",
                        quote(path));
        }
        struct stat existing{};
        const bool is_new = ::lstat(path.c_str(), &existing) != 0;
        fd_ = PrivateDescriptor([&] { return ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666); });
        is_provisional_ = fd_ && is_new;
        return fd_ ? DOCA_SUCCESS : fail_file(path, "write");
    }

    Status commit(bool is_shared) {
        const Pcap format(pcap_open_dead(DLT_EN10MB, UINT16_MAX));
        const MutexLock lock(mutex_);
        struct stat opened{};
        if (::fstat(fd_.get(), &opened) != 0) return fail_file(path_, "write");
        // A port that starts again goes on where it stopped.
        drops_header_ = (was_written_before(opened) || is_shared) && opened.st_size > 0;
        if (!drops_header_ && S_ISREG(opened.st_mode) && ::ftruncate(fd_.get(), 0) != 0)
            return fail_file(path_, "write");
        FILE* file = format ? ::fopencookie(this, "w", {nullptr, write_stream, nullptr, nullptr}) : nullptr;
        // Each burst is one write, so that the frames of processes that share the file do not mix.
        if (file != nullptr) std::setvbuf(file, buffer_.get(), _IOFBF, kBufferSize);
        if (file != nullptr) dumper_.reset(pcap_dump_fopen(format.get(), file));
        if (!dumper_ || pcap_dump_flush(dumper_.get()) != 0) return fail_file(path_, "write");
        is_provisional_ = false;
        return DOCA_SUCCESS;
    }

    size_t write(std::span<const Frame> packets) {
        const MutexLock lock(mutex_);
        if (failed_) return 0;
        pcap_pkthdr header{};
        ::gettimeofday(&header.ts, nullptr);
        for (const Frame& packet : packets) {
            header.caplen = header.len = packet.length;
            pcap_dump(reinterpret_cast<u_char*>(dumper_.get()), &header, packet.data);
        }
        failed_ = pcap_dump_flush(dumper_.get()) != 0 || std::ferror(pcap_dump_file(dumper_.get())) != 0;
        if (!failed_) return packets.size();
        warn("the capture file {} can no longer be written: {}", quote(path_), errno_text());
        return 0;
    }

private:
    static constexpr size_t kBufferSize = (kBurst + 1) * (sizeof(pcap_pkthdr) + kMaxFrame);

    /// Writes through a PrivateDescriptor, so that a forked child's flush at exit does not reach the file.
    static ssize_t write_stream(void* cookie, const char* bytes, size_t size) {
        CaptureWriter& writer = *static_cast<CaptureWriter*>(cookie);
        const bool is_done = std::exchange(writer.drops_header_, false) || write_all(writer.fd_.get(), {bytes, size});
        return is_done ? static_cast<ssize_t>(size) : 0;
    }

    std::string path_;
    PrivateDescriptor fd_;
    bool is_provisional_ = false;  ///< The file is new, and the port has yet to start.
    bool drops_header_ = false;    ///< The first write is the file header alone.
    std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(kBufferSize);
    Mutex mutex_;
    Dumper dumper_ SOFTDPU_GUARDED_BY(mutex_);
    bool failed_ SOFTDPU_GUARDED_BY(mutex_) = false;
};

class CaptureNetdev final : public Netdev {
public:
    CaptureNetdev(std::string input, Pace pace) : input_(std::move(input)), pace_(pace) {}

    Status open(const std::string& output) {
        if (!input_.empty()) SOFTDPU_TRY(rewind());
        if (!output.empty()) SOFTDPU_TRY((writer_ = std::make_unique<CaptureWriter>())->open(output));
        return DOCA_SUCCESS;
    }
    Status commit() override { return writer_ ? writer_->commit(is_shared()) : DOCA_SUCCESS; }

    void read(FrameReceiver& receiver) override {
        if (reader_) reader_->read(receiver);
    }
    bool is_replay() const override { return reader_ && !reader_->is_live(); }
    Status rewind() override { return (reader_ = std::make_unique<CaptureReader>(input_, pace_))->open(); }

    WriteResult write(std::span<const Frame> frames, bool /*can_wait*/) override {
        return {frames.size(), frames.size() - writer_->write(frames)};
    }
    bool can_write() const override { return writer_ != nullptr; }

private:
    std::string input_;
    Pace pace_;
    std::unique_ptr<CaptureReader> reader_;
    std::unique_ptr<CaptureWriter> writer_;
};

}  // namespace

Status softdpu_open_capture(const NetdevSetting& setting, Pace pace, std::unique_ptr<Netdev>& netdev) {
    auto capture = std::make_unique<CaptureNetdev>(setting.in, pace);
    SOFTDPU_TRY(capture->open(setting.out));
    netdev = std::move(capture);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::netdev
