// SPDX-License-Identifier: Apache-2.0
// The netdev for pcap files. It is a module of its own, so that only programs that use it load libpcap.
#include <fcntl.h>
#include <pcap/pcap.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "libs/flow/netdev/netdev.hpp"
#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::flow {
namespace {

using Pcap = Owned<pcap_t, pcap_close>;
using Dumper = Owned<pcap_dumper_t, pcap_dump_close>;

Status fail_file(const std::string& path, std::string_view verb) {
    const Status status = errno == ENOENT   ? DOCA_ERROR_NOT_FOUND
                          : errno == EACCES ? DOCA_ERROR_NOT_PERMITTED
                                            : DOCA_ERROR_IO_FAILED;
    return fail(status, "cannot {} the capture file {}: {}", verb, quote(path), errno_text());
}

/// libpcap reads through a stream of ours, so that a wait for a FIFO's writer ends when the port stops.
class CaptureReader {
public:
    Status open(const std::string& path) {
        path_ = path;
        struct stat file_status{};
        if (::stat(path.c_str(), &file_status) != 0) return fail_file(path, "read");
        live_ = S_ISFIFO(file_status.st_mode);
        if (!live_ && !S_ISREG(file_status.st_mode)) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the capture file {} is neither a file nor a FIFO", quote(path));
        }
        // Opening a FIFO for writing too prevents an end of file when other writers come and go.
        fd_ = PrivateDescriptor(
            [&] { return ::open(path.c_str(), (live_ ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC); });
        if (!fd_) return fail_file(path, "read");
        return live_ ? DOCA_SUCCESS : read_header();
    }

    void read(FrameReceiver& receiver) {
        receiver_ = &receiver;
        if (live_ ? read_header() == DOCA_SUCCESS : receiver.await_rules()) read_frames();
        fd_ = {};  // Closing gives a FIFO's writer an error, where it would otherwise hang.
    }

private:
    static ssize_t read_stream(void* cookie, char* bytes, size_t size) {
        CaptureReader& reader = *static_cast<CaptureReader*>(cookie);
        if (reader.draining_) return 0;
        if (const size_t length = reader.read_ahead_.copy(bytes, size); length != 0) {
            reader.read_ahead_.erase(0, length);
            return static_cast<ssize_t>(length);
        }
        for (;;) {
            const ssize_t length = ::read(reader.fd_.get(), bytes, size);
            if (length >= 0 || errno != EAGAIN || reader.receiver_ == nullptr) return length;
            if (!reader.receiver_->await_input(reader.fd_.get())) return 0;
        }
    }

    bool stopping() const { return receiver_ != nullptr && receiver_->stopping(); }

    Status read_header() {
        FILE* stream = ::fopencookie(this, "r", {read_stream, nullptr, nullptr, nullptr});
        if (stream == nullptr) return fail_file(path_, "read");
        // This thread sleeps inside reads of the stream. Holding its lock then would block the program's fflush(NULL).
        ::__fsetlocking(stream, FSETLOCKING_BYCALLER);
        char why[PCAP_ERRBUF_SIZE] = "";
        pcap_.reset(pcap_fopen_offline(stream, why));
        if (!pcap_) {
            static_cast<void>(std::fclose(stream));
            if (stopping()) return DOCA_ERROR_SHUTDOWN;
            return fail(DOCA_ERROR_INVALID_VALUE, "{} is not a capture file: {}", quote(path_), why);
        }
        if (pcap_datalink(pcap_.get()) == DLT_EN10MB) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the capture file {} holds {}, and a port needs Ethernet", quote(path_),
                    pcap_datalink_val_to_description_or_dlt(pcap_datalink(pcap_.get())));
    }

    /// Whether a file header is next, as when a FIFO has a new writer. If so, saves the stream's buffered bytes.
    bool reaches_header() {
        using namespace std::string_view_literals;
        // The magic number and version: in both byte orders, for microseconds and nanoseconds.
        constexpr std::string_view kHeaders[] = {"\xd4\xc3\xb2\xa1\2\0\4\0"sv, "\x4d\x3c\xb2\xa1\2\0\4\0"sv,
                                                 "\xa1\xb2\xc3\xd4\0\2\0\4"sv, "\xa1\xb2\x3c\x4d\0\2\0\4"sv};
        FILE* stream = pcap_file(pcap_.get());
        std::string next(kHeaders[0].size(), '\0');
        next.resize(std::fread(next.data(), 1, next.size(), stream));
        if (std::ranges::find(kHeaders, next) == std::end(kHeaders)) {
            for (size_t i = next.size(); i-- > 0;)
                static_cast<void>(std::ungetc(static_cast<uint8_t>(next[i]), stream));
            return false;
        }
        draining_ = true;
        for (int byte = std::getc(stream); byte != EOF; byte = std::getc(stream)) next += static_cast<char>(byte);
        draining_ = false;
        read_ahead_.insert(0, next);
        return true;
    }

    void read_frames() {
        for (uint64_t count = 0; !stopping(); ++count) {
            while (live_ && reaches_header()) {
                if (read_header() != DOCA_SUCCESS) return;
            }
            pcap_pkthdr* header = nullptr;
            const uint8_t* bytes = nullptr;
            const int result = pcap_next_ex(pcap_.get(), &header, &bytes);
            if (result == PCAP_ERROR && !stopping()) {
                warn("the capture file {} is damaged after {} frames: {}", quote(path_), count,
                     pcap_geterr(pcap_.get()));
            }
            if (result != 1) return;
            receiver_->add({bytes, header->caplen});
        }
    }

    std::string path_;
    PrivateDescriptor fd_;
    bool live_ = false;
    bool draining_ = false;
    std::string read_ahead_;
    FrameReceiver* receiver_ = nullptr;
    Pcap pcap_;
};

class CaptureWriter {
public:
    Status open(const std::string& path) {
        path_ = path;
        if (struct stat file_status{}; ::stat(path.c_str(), &file_status) == 0 && S_ISFIFO(file_status.st_mode)) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the output {} is a FIFO, which could stall the pipes; use a file",
                        quote(path));
        }
        const Pcap format(pcap_open_dead(DLT_EN10MB, UINT16_MAX));
        const MutexLock lock(mutex_);
        fd_ = PrivateDescriptor([&] { return ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666); });
        FILE* file = format && fd_ ? ::fopencookie(&fd_, "w", {nullptr, write_stream, nullptr, nullptr}) : nullptr;
        if (file != nullptr) dumper_.reset(pcap_dump_fopen(format.get(), file));
        return dumper_ && pcap_dump_flush(dumper_.get()) == 0 ? DOCA_SUCCESS : fail_file(path, "write");
    }

    size_t write(std::span<const softdpu_flow_packet> packets) {
        const MutexLock lock(mutex_);
        if (failed_) return 0;
        pcap_pkthdr header{};
        ::gettimeofday(&header.ts, nullptr);
        for (const softdpu_flow_packet& packet : packets) {
            header.caplen = header.len = packet.length;
            pcap_dump(reinterpret_cast<u_char*>(dumper_.get()), &header, packet.data);
        }
        failed_ = pcap_dump_flush(dumper_.get()) != 0 || std::ferror(pcap_dump_file(dumper_.get())) != 0;
        if (!failed_) return packets.size();
        warn("the capture file {} can no longer be written: {}", quote(path_), errno_text());
        return 0;
    }

private:
    /// Writes through a PrivateDescriptor, so that a forked child's flush at exit does not reach the file.
    static ssize_t write_stream(void* fd, const char* bytes, size_t size) {
        return write_all(static_cast<PrivateDescriptor*>(fd)->get(), {bytes, size}) ? static_cast<ssize_t>(size) : 0;
    }

    std::string path_;
    PrivateDescriptor fd_;
    Mutex mutex_;
    Dumper dumper_ SOFTDPU_GUARDED_BY(mutex_);
    bool failed_ SOFTDPU_GUARDED_BY(mutex_) = false;
};

class CaptureNetdev final : public Netdev {
public:
    Status open(const NetdevSetting& setting) {
        if (!setting.in.empty()) SOFTDPU_TRY((reader_ = std::make_unique<CaptureReader>())->open(setting.in));
        if (!setting.out.empty()) SOFTDPU_TRY((writer_ = std::make_unique<CaptureWriter>())->open(setting.out));
        return DOCA_SUCCESS;
    }

    void read(FrameReceiver& receiver) override {
        if (reader_) reader_->read(receiver);
    }
    size_t write(std::span<const softdpu_flow_packet> packets) override { return writer_->write(packets); }
    bool can_write() const override { return writer_ != nullptr; }

private:
    std::unique_ptr<CaptureReader> reader_;
    std::unique_ptr<CaptureWriter> writer_;
};

}  // namespace

Status softdpu_open_capture(const NetdevSetting& setting, std::unique_ptr<Netdev>& netdev) {
    auto capture = std::make_unique<CaptureNetdev>();
    SOFTDPU_TRY(capture->open(setting));
    netdev = std::move(capture);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
