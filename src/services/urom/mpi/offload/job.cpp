// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/job.hpp"

#include <unistd.h>

#include <climits>

#include "runtime/base/error.hpp"
#include "runtime/base/last_error.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/diag/handles.hpp"
#include "services/urom/mpi/offload/communicators.hpp"
#include "services/urom/mpi/offload/node_daemon.hpp"

namespace softdpu::urom::mpi {
namespace {

constexpr std::chrono::seconds kRollCallTime{20};

/// Sleeps between tests, since the daemon and the workers need the cores to start. Returns false at the deadline.
bool await_request(MPI_Request request, RunClock::time_point deadline = RunClock::time_point::max()) {
    int is_complete = 0;
    for (int tests = 1; own::Test(&request, &is_complete, MPI_STATUS_IGNORE) == MPI_SUCCESS && is_complete == 0;
         ++tests) {
        if (RunClock::now() > deadline) return false;
        if (tests % 32 == 0) ::usleep(200);
    }
    return true;
}

uint64_t largest_of_all(uint64_t value, MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    own::Iallreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_MAX, comm, &request);
    await_request(request);
    return value;
}

void broadcast_text(std::string& text, int root, MPI_Comm comm) {
    text.resize(PATH_MAX);
    MPI_Request request = MPI_REQUEST_NULL;
    own::Ibcast(text.data(), PATH_MAX, MPI_CHAR, root, comm, &request);
    await_request(request);
    text.resize(std::min(text.find('\0'), text.size()));
}

doca_urom_domain_oob_coll oob_of(MPI_Comm& comm, int rank, int size) {
    const auto allgather = [](void* send, void* receive, size_t length, void* on, void** request) {
        MPI_Request started = MPI_REQUEST_NULL;
        const auto count = static_cast<int>(length);
        *request = on;
        if (own::Iallgather(send, count, MPI_BYTE, receive, count, MPI_BYTE, *static_cast<MPI_Comm*>(on), &started) !=
            MPI_SUCCESS)
            return DOCA_ERROR_IO_FAILED;
        await_request(started);
        return DOCA_SUCCESS;
    };
    const auto is_done = [](void* /*request*/) { return DOCA_SUCCESS; };
    return {allgather, is_done, is_done, &comm, static_cast<uint32_t>(size), static_cast<uint32_t>(rank)};
}

void find_withheld(const softdpu_urom_group* group) {
    const auto needs = [&](std::initializer_list<const char*> operations, std::initializer_list<Function> functions) {
        for (const char* operation : operations) {
            if (softdpu_urom_is_exposed(group, operation) == DOCA_SUCCESS) continue;
            for (const Function function : functions) job.withheld.set(static_cast<size_t>(function));
        }
    };
    using enum Function;
    needs({"barrier"}, {kBarrier, kIbarrier});
    needs({"broadcast"}, {kBcast, kIbcast});
    needs({"reduce"}, {kReduce, kIreduce});
    needs({"allreduce"}, {kAllreduce, kIallreduce});
    needs({"allgather"}, {kAllgather, kIallgather});
    needs({"allgatherv"}, {kAllgatherv, kIallgatherv});
    needs({"alltoall"}, {kAlltoall, kIalltoall});
    needs({"alltoallv"}, {kAlltoallv, kIalltoallv});
    needs({"put", "get", "accumulate", "lock", "barrier"}, {kWin_create, kWin_allocate});
}

class Job {
public:
    /// Ends the job if its ranks cannot even agree. If only the workers cannot start, everything is left to MPI.
    void start();
    void end();

private:
    [[noreturn]] static void abort(const std::string& why);
    /// A collective. Returns why it has failed, or nothing.
    std::string connect(bool has_daemon);
    /// These two return why they have failed on this rank, or nothing.
    std::string find_daemon(bool has_daemon);
    std::string join_group();
    /// Gives all ranks one rank's failure, if any has one.
    std::string agree_on(std::string failure) const;
    std::optional<ScopedSetting> on_the_daemons_node() const;

    MPI_Comm world_ = MPI_COMM_NULL;
    int rank_ = 0;
    int size_ = 0;
    std::optional<PrivateDaemon> daemon_;
    std::string private_node_;
    std::string heading_;
    /// An exit without MPI_Finalize is an abort. The checks are not to blame the program for the offload's objects.
    Hook at_exit_{ProcessEvent::kExitBegins, [] {
                      if (job.is_running) diag::disown_all();
                  }};
};

void Job::abort(const std::string& why) {
    fmt::print(stderr, "softdpu: {}\n", why);
    PMPI_Abort(MPI_COMM_WORLD, 2);
    std::abort();
}

void Job::start() {
    std::string mode;
    if (settings::kOffloadMpi.read(mode) != DOCA_SUCCESS || settings::kOffloadMinimum.read(job.minimum) != DOCA_SUCCESS)
        abort("a setting of the MPI offload is wrong");
    if (mode == "off") return;
    MPI_Request request = MPI_REQUEST_NULL;
    PMPI_Comm_idup(MPI_COMM_WORLD, &world_, &request);
    if (!await_request(request, RunClock::now() + kRollCallTime)) {
        abort(
            fmt::format("some ranks have not joined the MPI offload in {} s. Every rank must load libsoftdpu_mpi, "
                        "and none may have SOFTDPU_OFFLOAD_MPI=off. "
                        "On other machines start each with `softdpu run --offload-mpi --`",
                        kRollCallTime.count()));
    }
    PMPI_Comm_rank(world_, &rank_);
    PMPI_Comm_size(world_, &size_);
    job.minimum = largest_of_all(job.minimum, world_);

    // MPI_Finalize first deletes MPI_COMM_SELF's attributes, the latest first. So this comes after the program's own.
    int key = MPI_KEYVAL_INVALID;
    const auto on_finalize = [](MPI_Comm /*self*/, int /*key*/, void* self, void* /*state*/) {
        static_cast<Job*>(self)->end();
        return static_cast<int>(MPI_SUCCESS);
    };
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, this);

    // A shared daemon shows itself on a node only once a host has asked for it, so it has to be tried.
    const bool has_daemon = node_has_daemon();
    const bool tries_shared = !has_daemon && machine_has_shared_daemon();
    std::string failure = connect(has_daemon || tries_shared);
    if (!failure.empty() && largest_of_all(tries_shared ? 1 : 0, world_) != 0) failure = connect(has_daemon);
    if (!failure.empty()) {
        heading_ = "nothing is offloaded, and MPI does all the work: " + failure;
        if (rank_ == 0) fmt::print(stderr, "softdpu: {}\n", heading_);
        return;
    }
    heading_ = fmt::format("MPI offload on {} rank{}, through {} daemon", size_, size_ == 1 ? "" : "s",
                           private_node_.empty() ? "the node's" : "a private");
    Communicator::begin();
    job.is_running = true;
}

std::string Job::connect(bool has_daemon) {
    std::string failure = agree_on(find_daemon(has_daemon));
    return failure.empty() ? agree_on(join_group()) : failure;
}

std::string Job::find_daemon(bool has_daemon) {
    MPI_Comm machine = MPI_COMM_NULL;
    own::Comm_split_type(world_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    int rank = 0;
    int size = 0;
    PMPI_Comm_rank(machine, &rank);
    PMPI_Comm_size(machine, &size);
    std::string failure;
    if (largest_of_all(has_daemon ? 0 : 1, machine) != 0) {
        try {
            if (rank == 0) private_node_ = daemon_.emplace(size < size_).node();
        } catch (const Error& error) {
            failure = error.what();
        }
        broadcast_text(private_node_, 0, machine);
    }
    PMPI_Comm_free(&machine);
    return failure;
}

std::optional<ScopedSetting> Job::on_the_daemons_node() const {
    if (private_node_.empty()) return std::nullopt;
    return std::optional<ScopedSetting>(std::in_place, settings::kDir, private_node_);
}

std::string Job::join_group() {
    const std::optional<ScopedSetting> node = on_the_daemons_node();
    softdpu_urom_config config{};
    config.oob = oob_of(world_, rank_, size_);
    config.max_requests = Engine::kMaxRequests;
    softdpu_urom_group* group = nullptr;
    if (softdpu_urom_group_create(&config, &group) != DOCA_SUCCESS) return last_error();
    Engine::instance().open(group, world_);
    find_withheld(group);
    return softdpu_urom_allow_any_memory(group) == DOCA_SUCCESS ? "" : last_error();
}

std::string Job::agree_on(std::string failure) const {
    const uint64_t first = size_ - largest_of_all(failure.empty() ? 0 : size_ - rank_, world_);
    if (first < static_cast<uint64_t>(size_)) broadcast_text(failure, static_cast<int>(first), world_);
    return failure;
}

void Job::end() {
    job.is_running = false;
    largest_of_all(0, world_);  // Until every rank is here, another's window may be in use.
    print_report(world_, heading_, job.minimum);
    {
        const std::optional<ScopedSetting> node = on_the_daemons_node();
        Engine::instance().close();
    }
    largest_of_all(0, world_);
    daemon_.reset();
    PMPI_Comm_free(&world_);
}

Job* started_job = nullptr;

int initialize(auto call, auto... arguments) {
    const int code = call(arguments...);
    // A library's MPI_Init may itself call PMPI_Init_thread.
    if (code == MPI_SUCCESS && started_job == nullptr) (started_job = new Job)->start();
    return code;
}

}  // namespace

void bind_job(Bindings& bindings) {
    SOFTDPU_BIND(Init, initialize)
    SOFTDPU_BIND(Init_thread, initialize)
}

}  // namespace softdpu::urom::mpi
