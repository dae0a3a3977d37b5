// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/diag/mpi_buffers.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <span>
#include <string>

#include "runtime/base/owned.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::openmp {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// By the names of the blocking forms, in lower case.
constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
    {"send bsend rsend ssend", "sn.p"},
    {"recv", "rn.p"},
    {"mrecv", "rn"},
    {"psend", "s.z.p"},
    {"precv", "r.z.p"},
    {"sendrecv", "sn.p.rn.p"},
    {"sendrecv_replace", "bn.p.p"},
    {"buffer_attach", "bn"},
    {"pack unpack", "sn.rn"},
    {"pack_external", ".sn.rz"},
    {"unpack_external", ".sz.rn"},
    {"bcast", "bn.tc"},
    {"gather", "sn.Rn.tc"},
    {"gatherv", "sn.Rv..tc"},
    {"scatter", "Sn.rn.tc"},
    {"scatterv", "Sv..rn.tc"},
    {"reduce", "sRn..tc"},
    {"allgather alltoall neighbor_allgather neighbor_alltoall", "sn.rn"},
    {"allgatherv", "sn.rv..c"},
    {"alltoallv alltoallw", "sv..rv..c"},
    {"allreduce scan exscan reduce_local reduce_scatter_block", "srn"},
    {"reduce_scatter", "srv..c"},
    {"neighbor_allgatherv", "sn.r"},
    {"neighbor_alltoallv neighbor_alltoallw", "s...r"},
    {"win_create", "bz"},
    {"win_attach", ".bz"},
    {"put rput accumulate raccumulate", "sn.p"},
    {"get rget", "rn.p"},
    {"get_accumulate rget_accumulate", "sn.rn.p...o"},
    {"fetch_and_op", "sr.p.o"},
    {"compare_and_swap", "sbr.p"},
    {"file_read file_read_all file_read_shared file_read_ordered file_read_all_begin file_read_ordered_begin "
     "file_write file_write_all file_write_shared file_write_ordered file_write_all_begin file_write_ordered_begin",
     ".bn"},
    {"file_read_at file_read_at_all file_read_at_all_begin file_write_at file_write_at_all file_write_at_all_begin",
     "..bn"},
};

/// The MPI library behind a function, which the program may have loaded out of the global scope, as Python does.
class MpiLibrary {
public:
    explicit MpiLibrary(const void* function) {
        if (Dl_info found{}; ::dladdr(function, &found) != 0)
            binary_.reset(::dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
        open_mpi_no_op_ = symbol("ompi_mpi_op_no_op");
    }

    // The values of MPI_PROC_NULL, MPI_ROOT and MPI_NO_OP are part of Open MPI's and of MPICH's binary interface.
    int null_rank() const { return is_open_mpi() ? -2 : -1; }
    int root_rank() const { return is_open_mpi() ? -4 : -3; }
    bool is_no_op(uint64_t operation) const {
        return is_open_mpi() ? operation == reinterpret_cast<uintptr_t>(open_mpi_no_op_)
                             : static_cast<uint32_t>(operation) == 0x5800000e;
    }

    /// Calls a function that gives one integer about a communicator. Returns 0 if that fails.
    int ask(const char* name, uint64_t communicator) const {
        const auto function = reinterpret_cast<int (*)(uint64_t, int*)>(symbol(name));
        int answer = 0;
        return function != nullptr && function(communicator, &answer) == 0 ? answer : 0;
    }

private:
    bool is_open_mpi() const { return open_mpi_no_op_ != nullptr; }
    void* symbol(const char* name) const {
        void* global = ::dlsym(RTLD_DEFAULT, name);
        return global != nullptr || binary_ == nullptr ? global : ::dlsym(binary_.get(), name);
    }

    Owned<void, ::dlclose> binary_;
    const void* open_mpi_no_op_ = nullptr;
};

class MpiCall {
public:
    MpiCall(const MpiSignature& signature, const MpiArguments& arguments, const void* function)
        : letters_(signature.letters), wide_(signature.has_wide_counts), arguments_(arguments), mpi_(function) {}

    bool uses(size_t buffer) const {
        if (letters_[buffer] == 's' && letters_.find('o') != kNone && mpi_.is_no_op(word('o'))) return false;
        return has_peer(buffer) && takes_part(buffer) && has_elements(buffer);
    }

private:
    uint64_t word(char letter) const { return arguments_[letters_.find(letter)]; }
    int integer(size_t position) const { return static_cast<int>(arguments_[position]); }
    bool is_between_groups() const { return mpi_.ask("PMPI_Comm_test_inter", word('c')) != 0; }

    /// A buffer's peer is the next one. Only MPI_Sendrecv_replace has a second right behind that.
    bool has_peer(size_t buffer) const {
        const size_t peer = letters_.find('p', buffer);
        return peer == kNone || integer(peer) != mpi_.null_rank() ||
               (letters_.substr(peer) == "p.p" && integer(peer + 2) != mpi_.null_rank());
    }

    bool takes_part(size_t buffer) const {
        if (letters_.find('t') == kNone) return true;
        const int root = integer(letters_.find('t'));
        const bool is_roots = letters_[buffer] == 'S' || letters_[buffer] == 'R';
        if (!is_between_groups()) return !is_roots || root == mpi_.ask("PMPI_Comm_rank", word('c'));
        if (root == mpi_.root_rank()) return is_roots || letters_[buffer] == 'b';
        return root != mpi_.null_rank() && !is_roots;
    }

    bool has_elements(size_t buffer) const {
        const size_t count = letters_.find_first_of("nvz", buffer);
        if (count == kNone) return true;
        if (letters_[count] == 'z' || (letters_[count] == 'n' && wide_)) return arguments_[count] != 0;
        if (letters_[count] == 'n') return integer(count) != 0;
        // MPI_Reduce_scatter's counts are for the local group, and each rank receives only its own.
        const bool scatters_result = letters_.starts_with("srv");
        const bool remote = !scatters_result && is_between_groups();
        const int ranks = mpi_.ask(remote ? "PMPI_Comm_remote_size" : "PMPI_Comm_size", word('c'));
        const size_t width = wide_ ? sizeof(int64_t) : sizeof(int);
        if (arguments_[count] == 0) return false;
        std::span bytes(reinterpret_cast<const char*>(arguments_[count]), ranks * width);
        if (scatters_result && letters_[buffer] == 'r' && ranks > 0)
            bytes = bytes.subspan(mpi_.ask("PMPI_Comm_rank", word('c')) * width, width);
        return std::ranges::any_of(bytes, [](char byte) { return byte != 0; });
    }

    std::string_view letters_;
    bool wide_;
    const MpiArguments& arguments_;
    MpiLibrary mpi_;
};

}  // namespace

std::optional<MpiSignature> signature_of(std::string_view function) {
    const bool wide = function.ends_with("_c");
    if (wide) function.remove_suffix(2);
    if (function.ends_with("_init")) function.remove_suffix(5);
    std::string name = lowercase(function);
    if (const size_t verb = name.starts_with("file_") ? 5 : 0; name[verb] == 'i') name.erase(verb, 1);
    for (const auto& [names, letters] : kSignatures) {
        if (const auto list = split(names, " "); std::ranges::find(list, name) != list.end())
            return MpiSignature{letters, wide};
    }
    return std::nullopt;
}

std::string_view buffer_role(char letter) {
    if (letter == 's' || letter == 'S') return "send buffer";
    if (letter == 'r' || letter == 'R') return "receive buffer";
    return letter == 'b' ? "buffer" : "";
}

bool uses_buffer(const MpiSignature& signature, const MpiArguments& arguments, size_t position, const void* function) {
    return MpiCall(signature, arguments, function).uses(position);
}

}  // namespace softdpu::openmp
