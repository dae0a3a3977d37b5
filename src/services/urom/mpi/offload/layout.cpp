// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/layout.hpp"

#include <algorithm>
#include <mutex>

#include "services/urom/mpi/offload/errors.hpp"

namespace softdpu::urom::mpi {
namespace {

bool is_predefined(int combiner) {
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

/// How a datatype was made. Each of the reading functions takes the constructor's next arguments of its kind.
class Recipe {
public:
    explicit Recipe(MPI_Datatype type, bool with_arguments = true) {
#if MPI_VERSION >= 4
        MPI_Count counts[4]{};
        require_success(PMPI_Type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3], &combiner));
#else
        int counts[4]{};
        require_success(PMPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[3], &combiner));
#endif
        if (is_predefined(combiner) || !with_arguments) return;
        std::vector<int> integers(counts[0]);
        std::vector<MPI_Aint> addresses(counts[1]);
        std::vector<MPI_Count> large(counts[2]);
        types.resize(counts[3]);
#if MPI_VERSION >= 4
        PMPI_Type_get_contents_c(type, counts[0], counts[1], counts[2], counts[3], integers.data(), addresses.data(),
                                 large.data(), types.data());
#else
        PMPI_Type_get_contents(type, counts[0], counts[1], counts[3], integers.data(), addresses.data(), types.data());
#endif
        integers_.values.assign(integers.begin(), integers.end());
        addresses_.values.assign(addresses.begin(), addresses.end());
        large_.values.assign(large.begin(), large.end());
    }
    Recipe(const Recipe&) = delete;
    Recipe& operator=(const Recipe&) = delete;
    ~Recipe() {
        for (MPI_Datatype& type : types) {
            if (!is_predefined(Recipe(type, false).combiner)) PMPI_Type_free(&type);
        }
    }

    using List = std::vector<int64_t>;
    List integers(int64_t count) { return integers_.take(count); }
    // A constructor for large counts has these two kinds in a list of their own.
    List counts(int64_t count) { return (large_.values.empty() ? integers_ : large_).take(count); }
    List addresses(int64_t count) { return (large_.values.empty() ? addresses_ : large_).take(count); }

    int combiner = MPI_COMBINER_NAMED;
    std::vector<MPI_Datatype> types;

private:
    struct Arguments {
        List values;
        int64_t taken = 0;

        List take(int64_t count) {
            taken += count;
            return {values.begin() + taken - count, values.begin() + taken};
        }
    };

    Arguments integers_;
    Arguments addresses_;
    Arguments large_;
};

/// The indexes that a subarray or a distributed array has in one dimension: blocks of `length`, every `period`.
struct Dimension {
    int64_t size;
    int64_t first;
    int64_t length;
    int64_t period;
};

Layout array_of(Layout item, std::vector<Dimension> dimensions, int64_t order) {
    if (order == MPI_ORDER_C) std::ranges::reverse(dimensions);
    for (const Dimension& dimension : dimensions) {
        Layout row;
        for (int64_t start = dimension.first; start < dimension.size; start += dimension.period)
            row.append(item, start * item.extent, std::min(dimension.length, dimension.size - start), item.extent);
        row.extent = dimension.size * item.extent;
        item = std::move(row);
    }
    return item;
}

Layout subarray_of(const Layout& item, Recipe& recipe) {
    const int64_t count = recipe.integers(1)[0];
    const Recipe::List sizes = recipe.counts(count);
    const Recipe::List lengths = recipe.counts(count);
    const Recipe::List starts = recipe.counts(count);
    std::vector<Dimension> dimensions(count);
    for (int64_t i = 0; i < count; ++i) dimensions[i] = {sizes[i], starts[i], lengths[i], sizes[i]};
    return array_of(item, dimensions, recipe.integers(1)[0]);
}

Layout distributed_array_of(const Layout& item, Recipe& recipe) {
    int64_t rank = recipe.integers(2)[1];
    const int64_t count = recipe.integers(1)[0];
    const Recipe::List sizes = recipe.counts(count);
    const Recipe::List kinds = recipe.integers(count);
    const Recipe::List lengths = recipe.integers(count);
    const Recipe::List processes = recipe.integers(count);
    std::vector<Dimension> dimensions(count);
    for (int64_t i = count; i-- > 0; rank /= processes[i]) {
        const int64_t even = kinds[i] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[i] + processes[i] - 1) / processes[i];
        const int64_t length =
            kinds[i] == MPI_DISTRIBUTE_NONE || lengths[i] == MPI_DISTRIBUTE_DFLT_DARG ? even : lengths[i];
        dimensions[i] = {sizes[i], rank % processes[i] * length, length, processes[i] * length};
    }
    return array_of(item, dimensions, recipe.integers(1)[0]);
}

Layout list_of(Recipe& recipe) {
    const int combiner = recipe.combiner;
    const bool has_one_length = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const bool counts_items = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
    const int64_t count = recipe.counts(1)[0];
    const Recipe::List lengths = recipe.counts(has_one_length ? 1 : count);
    const Recipe::List places = counts_items ? recipe.counts(count) : recipe.addresses(count);
    Layout layout;
    std::shared_ptr<const Layout> item;
    for (int64_t i = 0; i < count; ++i) {
        if (i == 0 || combiner == MPI_COMBINER_STRUCT) item = Layout::of(recipe.types[i]);
        layout.append(*item, places[i] * (counts_items ? item->extent : 1), lengths[has_one_length ? 0 : i],
                      item->extent);
    }
    return layout;
}

Layout predefined(MPI_Datatype type) {
    Layout layout;
    layout.element = type;
    MPI_Count size = 0;
    MPI_Count first = 0;
    MPI_Count span = 0;
    PMPI_Type_size_x(type, &size);
    PMPI_Type_get_true_extent_x(type, &first, &span);
    // Only a pair such as MPI_SHORT_INT has a gap, in front of its int.
    const int64_t tail = size != span ? sizeof(int) : 0;
    layout.append({0, size - tail});
    layout.append({span - tail, tail});
    return layout;
}

Layout decode(MPI_Datatype type) {
    Recipe recipe(type);
    if (is_predefined(recipe.combiner)) return predefined(type);
    switch (recipe.combiner) {
        case MPI_COMBINER_DUP:
        case MPI_COMBINER_RESIZED:
            return *Layout::of(recipe.types[0]);
        case MPI_COMBINER_CONTIGUOUS:
            return Layout::of(recipe.types[0])->times(recipe.counts(1)[0]);
        case MPI_COMBINER_VECTOR:
        case MPI_COMBINER_HVECTOR: {
            const std::shared_ptr<const Layout> item = Layout::of(recipe.types[0]);
            const Recipe::List shape = recipe.counts(2);
            const bool counts_items = recipe.combiner == MPI_COMBINER_VECTOR;
            Layout layout;
            layout.append(item->times(shape[1]), 0, shape[0],
                          counts_items ? recipe.counts(1)[0] * item->extent : recipe.addresses(1)[0]);
            return layout;
        }
        case MPI_COMBINER_INDEXED:
        case MPI_COMBINER_HINDEXED:
        case MPI_COMBINER_INDEXED_BLOCK:
        case MPI_COMBINER_HINDEXED_BLOCK:
        case MPI_COMBINER_STRUCT:
            return list_of(recipe);
        case MPI_COMBINER_SUBARRAY:
            return subarray_of(*Layout::of(recipe.types[0]), recipe);
        case MPI_COMBINER_DARRAY:
            return distributed_array_of(*Layout::of(recipe.types[0]), recipe);
        default:
            throw MpiFailure{MPI_ERR_TYPE, "a datatype has the unknown combiner " + std::to_string(recipe.combiner)};
    }
}

}  // namespace

std::shared_ptr<const Layout> Layout::of(MPI_Datatype type) {
    using Reference = std::shared_ptr<const Layout>;
    static const int key = [] {
        const auto on_free = [](MPI_Datatype /*type*/, int /*key*/, void* value, void* /*state*/) {
            delete static_cast<Reference*>(value);
            return static_cast<int>(MPI_SUCCESS);
        };
        int made = MPI_KEYVAL_INVALID;
        PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, on_free, &made, nullptr);
        return made;
    }();
    if (type == MPI_DATATYPE_NULL) throw MpiFailure{MPI_ERR_TYPE, "the datatype is MPI_DATATYPE_NULL"};
    // A second thread that set the attribute would free the first one's value.
    static std::recursive_mutex mutex;
    const std::scoped_lock lock(mutex);
    Reference* known = nullptr;
    int is_known = 0;
    require_success(PMPI_Type_get_attr(type, key, static_cast<void*>(&known), &is_known));
    if (is_known != 0) return *known;

    auto layout = std::make_shared<Layout>(decode(type));
    MPI_Count lower = 0;
    MPI_Count extent = 0;
    PMPI_Type_get_extent_x(type, &lower, &extent);
    layout->extent = extent;
    PMPI_Type_set_attr(type, key, new Reference(layout));
    return layout;
}

void Layout::append(Run run) {
    if (run.length == 0 || run.count == 0) return;
    size += run.length * run.count;
    if (run.stride == run.length) run = {run.offset, run.length * run.count};
    if (runs.empty()) return runs.push_back(run);
    Run& last = runs.back();
    const int64_t stride = last.count > 1 ? last.stride : run.offset - last.offset;
    if (last.count == 1 && run.count == 1 && stride == last.length) {
        // Now that it has grown, it may continue the run before it.
        const Run grown{last.offset, last.length + run.length};
        runs.pop_back();
        size -= grown.length;
        append(grown);
    } else if (last.length == run.length && last.offset + last.count * stride == run.offset &&
               (run.count == 1 || run.stride == stride)) {
        last.stride = stride;
        last.count += run.count;
    } else {
        runs.push_back(run);
    }
}

void Layout::append(const Layout& item, int64_t offset, int64_t count, int64_t stride) {
    if (item.runs.empty() || count == 0) return;
    if (element == MPI_DATATYPE_NULL) element = item.element;
    if (const Run& only = item.runs[0]; item.runs.size() == 1) {
        if (only.count == 1) return append({offset + only.offset, only.length, count, stride});
        if (only.count * only.stride == stride)
            return append({offset + only.offset, only.length, count * only.count, only.stride});
    }
    for (int64_t copy = 0; copy < count; ++copy) {
        for (const Run& run : item.runs)
            append({offset + copy * stride + run.offset, run.length, run.count, run.stride});
    }
}

Layout Layout::times(int64_t count) const {
    Layout row;
    row.append(*this, 0, count, extent);
    row.extent = count * extent;
    return row;
}

bool Layout::is_contiguous(int64_t count) const {
    return runs.empty() || count == 0 || (runs.size() == 1 && runs[0].count == 1 && (count == 1 || size == extent));
}

}  // namespace softdpu::urom::mpi
