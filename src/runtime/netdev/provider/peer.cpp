// SPDX-License-Identifier: Apache-2.0
// The netdev for one end of the link between a function and its representor. The link is a file in the node's
// directory, which both ends map. It outlasts them, so they may start in any order, and again.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstring>

#include "runtime/base/log.hpp"
#include "runtime/base/mpmc_ring.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/node/directory.hpp"
#include "runtime/netdev/netdev.hpp"

namespace softdpu::netdev {
namespace {

/// One direction of a link: a ring for the one process that reads, and all that hold the other end. Positions count
/// bytes, and only grow.
struct Lane {
    static constexpr size_t kSize = 2 << 20;

    /// Precedes each frame.
    struct Record {
        size_t size() const { return sizeof(Record) + (size_t{length} + 7) / 8 * 8; }

        uint32_t length;
        uint32_t is_lossless;  ///< A replay's frame stays one that waits for room.
    };

    alignas(kCacheLine) pthread_mutex_t writers;
    std::atomic<uint64_t> written;
    /// Frames are taken before they are passed on, so that a reader's death repeats none, and freed afterwards.
    alignas(kCacheLine) std::atomic<uint64_t> taken;
    std::atomic<uint64_t> freed;
    alignas(kCacheLine) std::atomic<bool> reader_sleeps;
    /// Grows whenever a holder of the reading end comes or goes, unless by its death.
    std::atomic<uint32_t> plugs;
};

/// All zero at first. Both arrays go by the end that reads.
struct LinkFile {
    static constexpr int kVersion = 1;

    Lane lanes[2];
    /// A record does not wrap, but runs on behind the ring.
    alignas(kCacheLine) uint8_t bytes[2][Lane::kSize + sizeof(Lane::Record) + kMaxFrame];
};

/// A write to a page for which the disk has no room would raise SIGBUS.
bool reserve(int file, size_t size) {
    return ::fallocate(file, 0, 0, static_cast<off_t>(size)) == 0 || errno == EOPNOTSUPP;
}

class PeerNetdev final : public Netdev {
public:
    explicit PeerNetdev(const NetdevSetting& setting)
        : name_(setting.name), end_(setting.is_representor ? 1 : 0), is_implied_(setting.is_implied) {}
    PeerNetdev(const PeerNetdev&) = delete;
    PeerNetdev& operator=(const PeerNetdev&) = delete;
    ~PeerNetdev() override {
        if (link_ == nullptr) return;
        plug(F_UNLCK);
        ::munmap(link_, sizeof(LinkFile));
    }

    bool open(const link::Directory& directory) {
        const std::string path = directory.path_of(fmt::format("links/{}.v{}", name_, LinkFile::kVersion));
        ::mkdir(directory.path_of("links").c_str(), 0700);
        for (const size_t end : {0, 1}) {
            const std::string bell = fmt::format("{}.bell{}", path, end);
            ::mkfifo(bell.c_str(), 0600);
            bells_[end] = PrivateDescriptor([&] { return ::open(bell.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC); });
            if (!bells_[end]) return false;
        }
        file_ = PrivateDescriptor([&] { return ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600); });
        if (!file_ || ::ftruncate(file_.get(), sizeof(LinkFile)) != 0 || !reserve(file_.get(), sizeof(link_->lanes)))
            return false;
        // A mapping keeps the locks of its descriptor, also in a forked child.
        const FileDescriptor mapped(::open(path.c_str(), O_RDWR | O_CLOEXEC));
        void* memory = ::mmap(nullptr, sizeof(LinkFile), PROT_READ | PROT_WRITE, MAP_SHARED, mapped.get(), 0);
        if (memory != MAP_FAILED) link_ = static_cast<LinkFile*>(memory);
        return link_ != nullptr;
    }

    Status commit() override {
        if (!is_shared()) forget_former_holders();
        plug(F_RDLCK);
        return DOCA_SUCCESS;
    }

    void read(FrameReceiver& receiver) override {
        Lane& lane = link_->lanes[end_];
        while (receiver.goes_on()) {
            if (read_burst(receiver)) continue;
            lane.reader_sleeps = true;
            if (char rings[64]; lane.written == lane.taken && receiver.await_input(bells_[end_].get()))
                std::ignore = ::read(bells_[end_].get(), rings, sizeof(rings));
        }
        if (is_shared()) return;
        plug(F_UNLCK);
        while (read_burst(receiver)) {
        }
    }

    WriteResult write(std::span<const Frame> frames, bool can_wait) override {
        if (!has_reader()) return can_wait && !is_implied_ ? WriteResult() : WriteResult{frames.size(), frames.size()};
        Lane& lane = link_->lanes[far_end()];
        const int error = ::pthread_mutex_lock(&lane.writers);
        if (error != 0 && error != EOWNERDEAD) return {frames.size(), frames.size()};
        if (error == EOWNERDEAD) ::pthread_mutex_consistent(&lane.writers);
        WriteResult result;
        uint64_t position = lane.written.load(std::memory_order_relaxed);
        const uint64_t limit = lane.freed + Lane::kSize;
        for (const Frame& frame : frames) {
            const Lane::Record record{frame.length, can_wait ? 1U : 0U};
            if (frame.length > kMaxFrame) {
                ++result.refused;
            } else if (position + record.size() <= limit) {
                uint8_t* to = &link_->bytes[far_end()][position % Lane::kSize];
                std::memcpy(to, &record, sizeof(record));
                std::memcpy(to + sizeof(record), frame.data, frame.length);
                position += record.size();
            } else {
                break;
            }
            ++result.taken;
        }
        lane.written = position;
        // A writer that has died here may owe the reader its ring.
        if ((lane.reader_sleeps && lane.reader_sleeps.exchange(false)) || error != 0) ring();
        ::pthread_mutex_unlock(&lane.writers);
        return result;
    }

    /// A link that no setting has asked for is no wire, until somebody is at its far end.
    bool can_write() const override { return !is_implied_ || has_reader(); }

private:
    size_t far_end() const { return 1 - end_; }
    void ring() const { std::ignore = ::write(bells_[far_end()].get(), "", 1); }

    /// The holders of an end lock the file's byte with its number.
    static struct flock byte_of(size_t end, short type) { return {type, SEEK_SET, static_cast<off_t>(end), 1, 0}; }
    void plug(short type) {
        const struct flock byte = byte_of(end_, type);
        ::fcntl(file_.get(), F_OFD_SETLK, &byte);
        ++link_->lanes[end_].plugs;
    }

    void forget_former_holders() {
        pthread_mutexattr_t attributes;
        ::pthread_mutexattr_init(&attributes);
        ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        ::pthread_mutex_init(&link_->lanes[far_end()].writers, &attributes);
        ::pthread_mutexattr_destroy(&attributes);
        ring();
        Lane& lane = link_->lanes[end_];
        lane.freed = lane.taken = lane.written.load();
    }

    /// The kernel is asked after each change of `plugs`, and now and then whether a reader still lives.
    bool has_reader() const {
        constexpr std::chrono::milliseconds kKeptFor{10};
        const uint64_t unplugged = uint64_t{link_->lanes[far_end()].plugs} << 1;
        const uint64_t answer = answer_;
        if (answer == unplugged) return false;
        const auto now = RunClock::now();
        if (answer == unplugged + 1 && now - asked_at_.load() < kKeptFor) return true;
        struct flock byte = byte_of(far_end(), F_WRLCK);
        bool is_plugged = ::fcntl(file_.get(), F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
        if (is_plugged && answer != unplugged + 1 && !reserve(file_.get(), sizeof(LinkFile))) {
            warn("the link of {} carries nothing, since the node's directory has no room: {}", name_, errno_text());
            is_plugged = false;
        }
        asked_at_ = now;
        answer_ = unplugged + (is_plugged ? 1 : 0);
        return is_plugged;
    }

    /// Returns false if the lane is empty.
    bool read_burst(FrameReceiver& receiver) {
        Lane& lane = link_->lanes[end_];
        const uint64_t written = lane.written;
        uint64_t position = lane.taken;
        Frame frames[kBurst];
        bool is_lossless[kBurst];
        size_t count = 0;
        for (; count < kBurst && position != written; ++count) {
            const uint8_t* from = &link_->bytes[end_][position % Lane::kSize];
            Lane::Record record{};
            std::memcpy(&record, from, sizeof(record));
            if (record.length > kMaxFrame || record.size() > written - position) {
                warn("the link of {} is damaged, and loses the frames that it held", name_);
                position = written;
                break;
            }
            frames[count] = {from + sizeof(record), record.length};
            is_lossless[count] = record.is_lossless != 0;
            position += record.size();
        }
        lane.taken.store(position, std::memory_order_release);
        for (size_t i = 0; i < count; ++i) {
            receiver.set_lossless(is_lossless[i]);
            receiver.add(frames[i]);
        }
        receiver.flush();
        lane.freed.store(position, std::memory_order_release);
        return count > 0;
    }

    const std::string name_;
    const size_t end_;
    const bool is_implied_;
    PrivateDescriptor file_;
    /// FIFOs, by the end that they wake.
    PrivateDescriptor bells_[2];
    LinkFile* link_ = nullptr;
    /// Twice the far end's `plugs` when the kernel was last asked, plus 1 if it had a reader.
    mutable std::atomic<uint64_t> answer_{UINT64_MAX};
    mutable std::atomic<RunClock::time_point> asked_at_{};
};

}  // namespace

Status check_peer_fits() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= sizeof(LinkFile)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_OPERATING_SYSTEM, "a link needs a file of {} bytes, and the limit (ulimit -f) is {}",
                sizeof(LinkFile), limit.rlim_cur);
}

Status open_peer(const link::Directory& directory, const NetdevSetting& setting, std::unique_ptr<Netdev>& netdev) {
    auto peer = std::make_unique<PeerNetdev>(setting);
    if (!peer->open(directory))
        return fail_system(fmt::format("opening the link of {} in {}", setting.name, quote(directory.path())));
    netdev = std::move(peer);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::netdev
