// SPDX-License-Identifier: Apache-2.0
// The MPI calls that move data through a window. A handler with a `request` serves MPI_Rput and its like.
#include <fmt/core.h>

#include <cstring>

#include "services/urom/mpi/offload/data.hpp"
#include "services/urom/mpi/offload/reductions.hpp"
#include "services/urom/mpi/offload/report.hpp"
#include "services/urom/mpi/offload/requests.hpp"
#include "services/urom/mpi/offload/window.hpp"

namespace softdpu::urom::mpi {
namespace {

constexpr uint64_t kEagerBytes = 256;

/// An MPI call's buffer, count and datatype.
struct Typed {
    const void* buffer;
    int64_t count;
    MPI_Datatype type;

    Data data() const { return count != 0 ? Data(buffer, count, type) : Data(); }
};

struct Transfer {
    int rank;
    MPI_Aint displacement;
    int64_t count;
    MPI_Datatype type;
    std::optional<Typed> origin{};
    std::optional<Typed> result{};
    MPI_Op op = MPI_OP_NULL;         ///< Null for a put or a get.
    const void* compared = nullptr;  ///< For MPI_Compare_and_swap.
};

/// The target's bytes, checked against the window.
class TargetBlocks {
public:
    TargetBlocks(Window& window, const Transfer& transfer) : group_(window.group()) {
        const Window::Target& target = window.access(transfer.rank);
        if (transfer.count < 0)
            throw MpiFailure{MPI_ERR_COUNT, fmt::format("the target's count is {}", transfer.count)};
        if (transfer.count == 0) return;
        const Layout layout = Layout::of(transfer.type)->times(transfer.count);
        bytes = layout.size;
        element = layout.element;
        for (const Run& run : layout.runs) {
            const auto first = static_cast<__int128>(transfer.displacement) * target.unit + run.offset;
            const auto last = first + static_cast<__int128>(run.count - 1) * run.stride;
            if (std::min(first, last) < 0 || std::max(first, last) + run.length > target.size) {
                throw MpiFailure{
                    MPI_ERR_RMA_RANGE,
                    fmt::format("{} bytes at displacement {} pass the ends of rank {}'s window of {} bytes", bytes,
                                transfer.displacement, transfer.rank, target.size)};
            }
            // A worker takes only blocks that go upwards.
            const int64_t together = run.stride >= run.length ? run.count : 1;
            for (int64_t block = 0; block < run.count; block += together) {
                list_.push_back({{static_cast<uint32_t>(transfer.rank), window.buffer(),
                                  static_cast<uint64_t>(first + block * run.stride)},
                                 static_cast<uint64_t>(together),
                                 static_cast<uint64_t>(run.length),
                                 static_cast<uint64_t>(run.stride)});
            }
        }
    }

    /// Drops what follows the first `kept` bytes. The target may be described as longer than the origin.
    void keep_first(uint64_t kept) {
        bytes = kept;
        std::vector<softdpu_urom_blocks> front;
        for (softdpu_urom_blocks blocks : list_) {
            const uint64_t whole = std::min(blocks.count, kept / blocks.length);
            if (whole > 0) front.push_back({blocks.first, whole, blocks.length, blocks.stride});
            kept -= whole * blocks.length;
            if (whole == blocks.count) continue;
            blocks.first.offset += whole * blocks.stride;
            if (kept > 0) front.push_back({blocks.first, 1, kept, 0});
            break;
        }
        list_ = std::move(front);
    }

    std::vector<Step> put(const uint8_t* from) const {
        return steps([&](const auto& blocks, uint64_t at) {
            return std::bind_front(softdpu_urom_put_blocks, group_, from + at, blocks);
        });
    }
    std::vector<Step> get(uint8_t* to) const {
        return steps([&](const auto& blocks, uint64_t at) {
            return std::bind_front(softdpu_urom_get_blocks, group_, blocks, to + at);
        });
    }
    std::vector<Step> accumulate(const uint8_t* from, softdpu_urom_type type, softdpu_urom_op op, uint8_t* old) const {
        return steps([&](const auto& blocks, uint64_t at) {
            return std::bind_front(softdpu_urom_accumulate, group_, from != nullptr ? from + at : nullptr, blocks, type,
                                   op, old != nullptr ? old + at : nullptr);
        });
    }

    uint64_t bytes = 0;
    MPI_Datatype element = MPI_DATATYPE_NULL;

private:
    std::vector<Step> steps(auto step_for) const {
        std::vector<Step> all;
        uint64_t at = 0;
        for (const softdpu_urom_blocks& blocks : list_) {
            all.emplace_back(step_for(blocks, at));
            at += blocks.count * blocks.length;
        }
        return all;
    }

    softdpu_urom_group* group_;
    std::vector<softdpu_urom_blocks> list_;
};

/// Applies an operator to packed elements, with MPI's own code.
void combine_packed(const uint8_t* operands, uint8_t* values, uint64_t bytes, MPI_Datatype element, MPI_Op op) {
    const std::shared_ptr<const Layout> layout = Layout::of(element);
    const int64_t count = static_cast<int64_t>(bytes) / layout->size;
    if (!std::in_range<int>(count))
        throw MpiFailure{MPI_ERR_COUNT, "an accumulate of this datatype has too many elements"};
    std::vector<uint8_t> left(count * layout->extent);
    std::vector<uint8_t> right(left.size());
    const Data first(left.data(), count, element);
    const Data second(right.data(), count, element);
    std::memcpy(first.start(), operands, bytes);
    std::memcpy(second.start(), values, bytes);
    first.unpack();
    second.unpack();
    require_success(PMPI_Reduce_local(left.data(), right.data(), static_cast<int>(count), element, op));
    second.pack();
    std::memcpy(values, second.start(), bytes);
}

/// For a datatype that the workers lack. All accumulates on it come here, so a lock makes them atomic.
void accumulate_on_host(Window& window, const Transfer& transfer, const TargetBlocks& target, const Data& origin,
                        const Data& result) {
    const std::scoped_lock turn(window.accumulating);
    std::vector<uint8_t> values(target.bytes);
    window.run({window.change_lock(transfer.rank, Window::kAccumulateLock, SOFTDPU_UROM_LOCK_EXCLUSIVE)});
    const auto unlock = [&] {
        window.run({window.change_lock(transfer.rank, Window::kAccumulateLock, SOFTDPU_UROM_UNLOCK)});
    };
    try {
        window.run(target.get(values.data()), target.bytes);
        const bool changes =
            transfer.op != MPI_NO_OP &&
            (transfer.compared == nullptr || std::memcmp(transfer.compared, values.data(), values.size()) == 0);
        std::vector<uint8_t> changed = values;
        if (changes && transfer.op != MPI_REPLACE)
            combine_packed(origin.start(), changed.data(), target.bytes, target.element, transfer.op);
        if (changes) window.run(target.put(transfer.op == MPI_REPLACE ? origin.start() : changed.data()), target.bytes);
    } catch (const MpiFailure&) {
        unlock();
        throw;
    }
    unlock();
    if (transfer.result) std::ranges::copy(values, result.start());
}

/// What must last until a transfer has ended.
struct TransferData {
    Data origin;
    Data result;
    std::array<uint8_t, 2 * sizeof(uint64_t)> swapped_and_compared{};
};

/// Returns the steps of an accumulate, or none if it is done already.
std::vector<Step> accumulate_steps(Window& window, const Transfer& transfer, const TargetBlocks& target,
                                   TransferData& data, Verdict& verdict) {
    const std::optional<WorkerType> type = worker_type(target.element);
    const std::optional<softdpu_urom_op> op = worker_operator(transfer.op);
    if (!type || type->elements != 1) {
        verdict = Verdict::kCombinedByHost;
        accumulate_on_host(window, transfer, target, data.origin, data.result);
        return {};
    }
    if (!op || (type->type >= SOFTDPU_UROM_FLOAT && *op > SOFTDPU_UROM_MAX && *op < SOFTDPU_UROM_REPLACE))
        throw MpiFailure{MPI_ERR_OP, "an accumulate's operator is not predefined for its datatype"};
    if (transfer.compared == nullptr)
        return target.accumulate(data.origin.start(), type->type, *op, data.result.start());
    if (target.bytes > sizeof(uint64_t)) throw MpiFailure{MPI_ERR_TYPE, "a comparison's datatype is not predefined"};
    uint8_t* pair = data.swapped_and_compared.data();
    std::memcpy(pair, data.origin.start(), target.bytes);
    std::memcpy(pair + target.bytes, transfer.compared, target.bytes);
    return target.accumulate(pair, type->type, SOFTDPU_UROM_REPLACE_EQUAL, data.result.start());
}

void start_transfer(Function function, Window& window, const Transfer& transfer, MPI_Request* request = nullptr) {
    if (transfer.rank == MPI_PROC_NULL) {
        if (request != nullptr) launch(std::make_shared<Task>(window.shared_from_this()), {}, request);
        return;
    }
    TargetBlocks target(window, transfer);
    const auto data = std::make_shared<TransferData>(transfer.origin ? transfer.origin->data() : Data(),
                                                     transfer.result ? transfer.result->data() : Data());
    if (transfer.origin && data->origin.bytes() < target.bytes) target.keep_first(data->origin.bytes());
    if (data->origin.bytes() > target.bytes || (transfer.result && data->result.bytes() < target.bytes)) {
        throw MpiFailure{MPI_ERR_TRUNCATE, fmt::format("the origin has {} bytes, the target {} and the result {}",
                                                       data->origin.bytes(), target.bytes, data->result.bytes())};
    }
    data->origin.pack();
    if (data->result.bytes() > target.bytes) data->result.pack();  // So that unpacking leaves the rest as it is.
    Verdict verdict = data->origin.is_copy() || data->result.is_copy() ? Verdict::kPacked : Verdict::kOffloaded;
    // MPI does not allow it, but programs reuse a scalar at once, and both MPIs let them.
    if (data->origin.bytes() <= kEagerBytes) data->origin.take_snapshot();
    std::vector<Step> steps;
    if (transfer.op == MPI_OP_NULL) {
        steps = transfer.origin ? target.put(data->origin.start()) : target.get(data->result.start());
    } else if (target.bytes > 0) {
        steps = accumulate_steps(window, transfer, target, *data, verdict);
    }
    count_offloaded(function, verdict, target.bytes);
    const TaskRef task = window.transfer_to(transfer.rank, target.bytes, [data] { data->result.unpack(); });
    request != nullptr ? launch(task, std::move(steps), request) : Engine::instance().start(task, std::move(steps));
}

int put(auto call, const void* origin, auto origin_count, MPI_Datatype origin_type, int rank, MPI_Aint displacement,
        auto count, MPI_Datatype type, MPI_Win handle, auto... request) {
    Window* window = Window::of(handle);
    if (window == nullptr) {
        return leave_to_mpi(Verdict::kForeignWindow, call, origin, origin_count, origin_type, rank, displacement, count,
                            type, handle, request...);
    }
    const Transfer transfer{rank, displacement, count, type, Typed{origin, origin_count, origin_type}};
    return window->guard([&] { start_transfer(call.function, *window, transfer, request...); });
}

int get(auto call, void* result, auto result_count, MPI_Datatype result_type, int rank, MPI_Aint displacement,
        auto count, MPI_Datatype type, MPI_Win handle, auto... request) {
    Window* window = Window::of(handle);
    if (window == nullptr) {
        return leave_to_mpi(Verdict::kForeignWindow, call, result, result_count, result_type, rank, displacement, count,
                            type, handle, request...);
    }
    const Transfer transfer{rank, displacement, count, type, std::nullopt, Typed{result, result_count, result_type}};
    return window->guard([&] { start_transfer(call.function, *window, transfer, request...); });
}

/// For the calls that have an operator.
int start_accumulate(Function function, Window& window, Transfer transfer, MPI_Request* request = nullptr) {
    if (transfer.op == MPI_OP_NULL) return window.raise({MPI_ERR_OP, "the operator is MPI_OP_NULL"});
    if (transfer.op == MPI_NO_OP) transfer.origin.reset();
    return window.guard([&] { start_transfer(function, window, transfer, request); });
}

int accumulate(auto call, const void* origin, auto origin_count, MPI_Datatype origin_type, int rank,
               MPI_Aint displacement, auto count, MPI_Datatype type, MPI_Op op, MPI_Win handle, auto... request) {
    Window* window = Window::of(handle);
    if (window == nullptr) {
        return leave_to_mpi(Verdict::kForeignWindow, call, origin, origin_count, origin_type, rank, displacement, count,
                            type, op, handle, request...);
    }
    return start_accumulate(
        call.function, *window,
        {rank, displacement, count, type, Typed{origin, origin_count, origin_type}, std::nullopt, op}, request...);
}

int get_accumulate(auto call, const void* origin, auto origin_count, MPI_Datatype origin_type, void* result,
                   auto result_count, MPI_Datatype result_type, int rank, MPI_Aint displacement, auto count,
                   MPI_Datatype type, MPI_Op op, MPI_Win handle, auto... request) {
    Window* window = Window::of(handle);
    if (window == nullptr) {
        return leave_to_mpi(Verdict::kForeignWindow, call, origin, origin_count, origin_type, result, result_count,
                            result_type, rank, displacement, count, type, op, handle, request...);
    }
    return start_accumulate(call.function, *window,
                            {rank, displacement, count, type, Typed{origin, origin_count, origin_type},
                             Typed{result, result_count, result_type}, op},
                            request...);
}

int fetch_and_op(auto call, const void* origin, void* result, MPI_Datatype type, int rank, MPI_Aint displacement,
                 MPI_Op op, MPI_Win handle) {
    Window* window = Window::of(handle);
    if (window == nullptr)
        return leave_to_mpi(Verdict::kForeignWindow, call, origin, result, type, rank, displacement, op, handle);
    return start_accumulate(call.function, *window,
                            {rank, displacement, 1, type, Typed{origin, 1, type}, Typed{result, 1, type}, op});
}

int compare_and_swap(auto call, const void* origin, const void* compared, void* result, MPI_Datatype type, int rank,
                     MPI_Aint displacement, MPI_Win handle) {
    Window* window = Window::of(handle);
    if (window == nullptr)
        return leave_to_mpi(Verdict::kForeignWindow, call, origin, compared, result, type, rank, displacement, handle);
    if (compared == nullptr && rank != MPI_PROC_NULL)
        return window->raise({MPI_ERR_BUFFER, "the value to compare is null"});
    return start_accumulate(
        call.function, *window,
        {rank, displacement, 1, type, Typed{origin, 1, type}, Typed{result, 1, type}, MPI_REPLACE, compared});
}

}  // namespace

void bind_transfers(Bindings& bindings) {
    SOFTDPU_BIND_COUNTED(Put, put)
    SOFTDPU_BIND_COUNTED(Rput, put)
    SOFTDPU_BIND_COUNTED(Get, get)
    SOFTDPU_BIND_COUNTED(Rget, get)
    SOFTDPU_BIND_COUNTED(Accumulate, accumulate)
    SOFTDPU_BIND_COUNTED(Raccumulate, accumulate)
    SOFTDPU_BIND_COUNTED(Get_accumulate, get_accumulate)
    SOFTDPU_BIND_COUNTED(Rget_accumulate, get_accumulate)
    SOFTDPU_BIND(Fetch_and_op, fetch_and_op)
    SOFTDPU_BIND(Compare_and_swap, compare_and_swap)
}

}  // namespace softdpu::urom::mpi
