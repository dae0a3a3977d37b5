// SPDX-License-Identifier: Apache-2.0
// The calls that clang generates. A `nowait` construct is already inside a task of libomp's, so it may block.
#include <algorithm>

#include "services/openmp/host/construct.hpp"
#include "services/openmp/host/runtime.hpp"
#include "services/openmp/host/update.hpp"

using namespace softdpu::openmp;

namespace {

void data_construct(void (TargetConstruct::*action)(), const SourceLocation* location, int64_t device,
                    const MapList& list) {
    guarded(location, [&](OffloadRuntime& runtime) {
        // In a forked child, skip an `exit data` that copies nothing back: the mappings are the parent's.
        if (runtime.is_forked() && action == &TargetConstruct::exit_data &&
            std::none_of(list.types, list.types + list.count, [](uint64_t type) { return (type & kFrom) != 0; }))
            return;
        if (!runtime.offloads(device)) return;
        std::vector<MapItem> items = flatten(list);
        if (action == &TargetConstruct::update && !gather_runs(items)) return;
        TargetConstruct construct(runtime, location, list, std::move(items));
        (construct.*action)();
    });
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the names are LLVM's.
extern "C" {

void __tgt_register_lib(const BinaryDescriptor* descriptor) { OffloadRuntime::instance().register_binary(*descriptor); }

void __tgt_unregister_lib(const BinaryDescriptor* descriptor) {
    guarded(nullptr, [&](OffloadRuntime& runtime) { runtime.unregister_binary(*descriptor); });
}

void __tgt_register_requires(int64_t requirements) { OffloadRuntime::instance().require(requirements); }

void __tgt_set_info_flag(uint32_t flags) { info::set_flags(flags); }

int __tgt_get_num_devices() { return OffloadRuntime::instance().device_count(); }

/// A result other than 0 makes the compiled code run the region on the host.
int __tgt_target_kernel(const SourceLocation* location, int64_t device, int32_t /*teams*/, int32_t /*threads*/,
                        void* host_kernel, const KernelArguments* arguments) {
    return guarded(location, [&](OffloadRuntime& runtime) {
        if (!runtime.offloads(device)) return -1;
        const auto [version, count, bases, begins, sizes, types, names, mappers] = *arguments;
        if (version < 2 || version > 3) {
            throw softdpu::Error(
                DOCA_ERROR_UNSUPPORTED_VERSION,
                "the kernel's arguments have version {}, which is unknown; compile with clang 19 or 22", version);
        }
        const MapList list{static_cast<int32_t>(count), bases, begins, sizes, types, names, mappers};
        TargetConstruct(runtime, location, list, flatten(list))
            .run(reinterpret_cast<uintptr_t>(host_kernel), version == 3);
        return 0;
    });
}

// The `nowait` forms have further arguments, for dependences that libomp has already met.
#define SOFTDPU_DATA_CALL(name, action)                                                                   \
    void name(const SourceLocation* location, int64_t device, int32_t count, void** bases, void** begins, \
              int64_t* sizes, int64_t* types, void** names, void** mappers) {                             \
        data_construct(&TargetConstruct::action, location, device,                                        \
                       {count, bases, begins, sizes, types, names, mappers});                             \
    }
SOFTDPU_DATA_CALL(__tgt_target_data_begin_mapper, enter_data)
SOFTDPU_DATA_CALL(__tgt_target_data_begin_nowait_mapper, enter_data)
SOFTDPU_DATA_CALL(__tgt_target_data_end_mapper, exit_data)
SOFTDPU_DATA_CALL(__tgt_target_data_end_nowait_mapper, exit_data)
SOFTDPU_DATA_CALL(__tgt_target_data_update_mapper, update)
SOFTDPU_DATA_CALL(__tgt_target_data_update_nowait_mapper, update)

int64_t __tgt_mapper_num_components(const MapperOutput* output) {
    return static_cast<int64_t>(output->items.size() - output->first);
}

void __tgt_push_mapper_component(MapperOutput* output, void* base, void* begin, int64_t size, int64_t type,
                                 void* name) {
    output->items.push_back({reinterpret_cast<uintptr_t>(base), reinterpret_cast<uintptr_t>(begin),
                             static_cast<size_t>(size), static_cast<uint64_t>(type), static_cast<const char*>(name),
                             /*position=*/-1, /*has_mapper=*/false});
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
