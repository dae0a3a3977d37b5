// SPDX-License-Identifier: Apache-2.0
// Mapping and strided updates in C++: templates, members, references, lambdas and macros. Prints "ok".
#include <omp.h>

#include <cassert>
#include <cstdio>

namespace sizes {
constexpr int kStep = 2;
}

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define FETCH(item) PRAGMA(omp target update from(item))
#define EVEN values [0:count / 2:sizes::kStep]

namespace {

template <class T>
struct Series {
    void check(T& scale) {
#pragma omp target data map(to : count, values[0 : count])
        {
#pragma omp target map(to : scale)
            for (int i = 0; i < count; ++i) values[i] = scale;
            // clang-format off
#pragma omp target update \
    from(EVEN) /* continued */ if(target update : count > 0)
            // clang-format on
        }
        for (int i = 0; i < count; ++i) assert(values[i] == (i % 2 == 0 ? scale : 0));
    }

    int count;
    T* values;
};

struct Vector {
    int size;
    int* values;
};
#pragma omp declare mapper(Vector v) map(v.size, v.values[0 : v.size])

void update_through_a_mapper() {
    int numbers[3][2] = {};
    Vector vectors[3] = {{2, numbers[0]}, {2, numbers[1]}, {2, numbers[2]}};
#pragma omp target data map(to : vectors)
    {
#pragma omp target
        for (Vector& vector : vectors) vector.values[1] = 1;
#pragma omp target update from(vectors[0 : 2 : 2])
    }
    assert(numbers[0][1] == 1 && numbers[1][1] == 0 && numbers[2][1] == 1);
}

void update_in_a_macro_and_a_lambda() {
    int grid[4][4] = {};
    int calls = 0;
    const auto once = [&](int value) { return ++calls, value; };
#pragma omp target data map(to : grid)
    {
#pragma omp target
        for (int i = 0; i < 16; ++i) grid[i / 4][i % 4] = 1;
        [&] { FETCH(grid [once(1):2:2] [0:once(3)]); }();
#pragma omp target update from(grid[0 : 4][3 : 1]) if (calls == 0)
    }
    for (int i = 0; i < 16; ++i) assert(grid[i / 4][i % 4] == (i / 4 % 2 == 1 && i % 4 < 3));
    assert(calls == 2);
}

void capture_a_section() {
    int storage[8] = {};
    int* values = storage;
    const auto set = [=](int i) { values[i] = i; };
#pragma omp target data map(values[4 : 4])
#pragma omp target
    set(5);
    assert(storage[5] == 5);
}

}  // namespace

int main() {
    double reals[6] = {};
    double half = 0.5;
    Series<double>{6, reals}.check(half);
    char letters[4] = {};
    char letter = 'a';
    Series<char>{4, letters}.check(letter);
    update_in_a_macro_and_a_lambda();
    capture_a_section();
    update_through_a_mapper();  // Last, as LLVM 19 leaves the array mapped.
    std::puts(omp_get_num_devices() > 0 ? "ok" : "no device");
}
