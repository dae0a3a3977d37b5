# SPDX-License-Identifier: Apache-2.0
"""Makes random C programs of map clauses. `python3 map_clauses.py SEED` prints one.

A program prints a line for each scenario, or for the one that its argument numbers. The lines are the same with and
without a device. Where there is one, each side spoils the elements of its copy that must not travel, so copying too
much shows as well as too little.
"""
import itertools
import random
import sys

PRELUDE = r"""
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct leaf { char tag; int* values; short row[6]; };
struct tree { int first[8]; double weight; int grid[5][7]; int* values; struct leaf* leaf; struct leaf own; };
struct span { int lower, length; int* values; int spare; };
#pragma omp declare mapper(struct span s) map(s, s.values[s.lower : s.length])
#define SPOILS_ON_HOST (omp_get_num_devices() > 0)
#define SPOILS_ON_DEVICE (!omp_is_initial_device())
static void fill(void* bytes, size_t size, int start) {
    for (size_t i = 0; i < size; ++i) ((char*)bytes)[i] = (char)((start + i) % 23);
}
static void* filled(size_t size) { void* bytes = malloc(size); fill(bytes, size, 3); return bytes; }
static unsigned long digest;
static void take(const void* bytes, size_t size) {
    for (size_t i = 0; i < size; ++i) digest = digest * 1000003 + ((const unsigned char*)bytes)[i];
}
static int unknown(int value) { volatile int hidden = value; return hidden; }
"""
TYPES = ["char", "short", "int", "long"]
TREE = """struct leaf far = {1, filled(64)}; struct tree whole = {{1}, 2, {{3}}, filled(64), &far, {4, filled(64)}};
struct tree* tree = &whole;
fill(whole.first, sizeof whole.first, 1); fill(whole.grid, sizeof whole.grid, 2); fill(far.row, sizeof far.row, 3);"""
TAKE_TREE = """take(whole.first, 32); take(whole.grid, 140); take(whole.values, 64); take(far.values, 64);
take(far.row, 12); take(whole.own.row, 12); take(whole.own.values, 64); digest += far.tag + (whole.leaf == &far);"""


def pragma(text):
    return f"\n#pragma omp {text}\n"


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def number(self, value):
        """Clang treats constants and other expressions differently."""
        return self.random.choice([str(value), f"unknown({value})", f"unknown(1) ? {value} : 0"])

    def part(self, size):
        lower = self.random.randrange(size)
        return lower, self.random.randint(1, size - lower)

    def section(self, lower, length):
        return f"[{self.number(lower)} : {self.number(length)}]"

    def around(self, clauses, body):
        """Maps the clauses, in one of the ways, around a region with the body."""
        listed = ", ".join(clauses)
        region = f"{{ {body} }}"
        return self.random.choice([
            pragma(f"target map(tofrom : {listed})") + region,
            pragma(f"target data map({listed})") + "{" + pragma(f"target map(alloc : {listed})") + region + "}",
            pragma(f"target enter data map(to : {listed})") + pragma(f"target map(tofrom : {listed})") + region
            + pragma(f"target exit data map(from : {listed})")])

    def sections(self):
        """A section, used through its base pointer, a pointer into it, or a smaller section."""
        kind = self.random.choice(TYPES)
        lower, length = self.part(40)
        offset, count = self.part(length)
        loop = f"for (int i = {lower + offset}; i < {lower + offset + count}; ++i)"
        inner = self.random.choice([
            pragma("target") + f"{loop} p[i] += i;",
            pragma("target map(p[0:0])") + f"{loop} p[i] += i;",
            pragma("target") + f"{loop} inside[i - {lower}] += i;",
            pragma(f"target map(present, alloc : p{self.section(lower + offset, count)})") + f"{loop} p[i] += i;",
            pragma("target data use_device_ptr(p)") + pragma("target is_device_ptr(p)") + f"{loop} p[i] += i;"])
        return (f"{kind}* p = filled(40 * sizeof *p), *inside = p + {lower};"
                + pragma(f"target data map(p{self.section(lower, length)})") + f"{{ {inner} }}"
                + "take(p, 40 * sizeof *p);")

    def structs(self):
        """Members of a struct, and what its pointers lead to."""
        root = self.random.choice(["whole.", "tree->"])
        members = self.random.sample([("first", 8), ("values", 16), ("own.row", 6), ("own.values", 16),
                                      ("leaf->row", 6), ("leaf->values", 16)], self.random.randint(1, 3))
        clauses, body = [f"{root}weight"], ""
        if any(name.startswith("leaf") for name, _ in members):
            clauses.append(f"{root}leaf->tag")
            body = f"{root}leaf->tag += 2;"
        for name, size in members:
            lower, length = self.part(size)
            clauses.append(root + name + self.section(lower, length))
            body += f"for (int i = {lower}; i < {lower + length}; ++i) {root}{name}[i] += i + {root}weight;"
        self.random.shuffle(clauses)
        return TREE + self.around(clauses, body) + TAKE_TREE

    def nested_pointers(self):
        """A deep copy, made level by level."""
        lower, length = self.part(16)
        if self.random.random() < 0.5:
            levels = ["tree[0:1]", "tree->leaf[0:1]", f"tree->leaf->values{self.section(lower, length)}"]
            start, use, end = TREE, "tree->leaf->values[i] += tree->leaf->row[2] + i;", TAKE_TREE
        else:
            row = self.random.randrange(3)
            levels = [f"rows[{row}:{3 - row}]", f"rows[{row}]{self.section(lower, length)}"]
            start = "int** rows = filled(24); for (int i = 0; i < 3; ++i) rows[i] = filled(64);"
            use, end = f"rows[{row}][i] += i;", "for (int i = 0; i < 3; ++i) take(rows[i], 64);"
        return (start + "".join(pragma(f"target enter data map(to : {level})") for level in levels)
                + pragma("target") + f"for (int i = {lower}; i < {lower + length}; ++i) {use}"
                + "".join(pragma(f"target exit data map(from : {level})") for level in reversed(levels)) + end)

    def mappers(self):
        first, count = self.part(4)
        spans = ", ".join("{{{}, {}, filled(64), 0}}".format(*self.part(16)) for _ in range(4))
        body = (f"for (int k = {first}; k < {first + count}; ++k) for (int i = 0; i < all[k].length; ++i)"
                " all[k].values[all[k].lower + i] += k + i + 1;")
        return (f"struct span array[4] = {{{spans}}}, *all = array;"
                + self.around([f"all{self.section(first, count)}"], body)
                + "for (int k = 0; k < 4; ++k) take(array[k].values, 64);")

    def counts(self):
        """Data travels when its count leaves or reaches 0, or on `always`."""
        depth = self.random.randint(1, 3)
        lower, length = self.part(16)
        item = f"p[{lower}:{length}]"
        loop = f"for (int i = {lower}; i < {lower + length}; ++i)"
        text = "int* p = filled(64);" + pragma(f"target enter data map(to : {item})")
        text += f"if (SPOILS_ON_HOST) {loop} p[i] = -1;" + pragma(f"target enter data map(to : {item})") * (depth - 1)
        text += pragma("target") + f"{loop} p[i] += i;"
        if self.random.random() < 0.5:
            text += pragma(f"target exit data map(release : {item})") * (depth - 1)
            text += pragma(f"target exit data map(from : {item})")
        else:
            text += pragma(f"target exit data map(always, from : {item})")
            text += pragma(f"target exit data map(delete : {item})")
        return text + f"take(p, 64); digest += SPOILS_ON_HOST && omp_target_is_present(p + {lower}, 0);"

    def subscript(self, size, follows_section):
        """Its text, and the indices that it names: a range if it is a section."""
        lower, length = self.part(size)
        step = self.random.randint(1, 3)
        stepped = range(lower, lower + length, step)
        choices = [(self.section(lower, length), range(lower, lower + length)),
                   (f"[0 : {self.number(length)}]", range(length)),
                   (f"[{self.number(lower)}]", [lower])]
        choices += [(f"[{self.number(lower)} : {self.number(len(stepped))} : {self.number(step)}]", stepped)] * 2
        if follows_section:
            choices += [("[:]", range(size)), (f"[{lower} : : {step}]", range(lower, size, step))]
        return self.random.choice(choices)

    def updates(self):
        """Sections of any shape, of arrays, pointers and members."""
        kind = self.random.choice(TYPES)
        shape = [self.random.randint(2, 6) for _ in range(self.random.randint(1, 3))]
        inner = "".join(f"[{size}]" for size in shape[1:])
        start, name, mapped = self.random.choice([
            (f"{kind} a[{shape[0]}]{inner};", "a", "a"),
            (f"{kind} a[unknown({shape[0]})]{inner};", "a", "a"),
            (f"{kind} (*a){inner} = malloc({shape[0]} * sizeof *a);", "a", f"a[0:{shape[0]}]"),
            (f"struct {{ long before; {kind} a[{shape[0]}]{inner}; }} s;", "s.a", "s"),
            (f"struct {{ long before; {kind} (*a){inner}; }} s; s.a = malloc({shape[0]} * sizeof *s.a);", "s.a",
             f"s, s.a[0:{shape[0]}]")])
        subscripts = []
        for size in shape:
            subscripts.append(self.subscript(size, any(isinstance(named, range) for _, named in subscripts)))
        texts, indices = zip(*subscripts)
        chosen = set(itertools.product(*indices))
        marks = "".join("01"[index in chosen] for index in itertools.product(*map(range, shape)))
        flat = f"(({kind}*){name})"

        def change(spoils):
            return (f'for (int i = 0; i < {len(marks)}; ++i) if ("{marks}"[i] == \'1\') {flat}[i] += i + 1; '
                    f"else if ({spoils}) {flat}[i] = -1;")
        extra = self.random.choice(["", "", " device(0)", " if(unknown(1))", " nowait depend(inout : digest)"])
        update = f"({self.random.choice(['', 'present : '])}{name}{''.join(texts)}){extra}\n#pragma omp taskwait"
        if self.random.random() < 0.5:
            direction = "to"
            body = pragma("target") + change("SPOILS_ON_DEVICE") + pragma(f"target update from{update}")
        else:
            direction = "tofrom"
            body = change("SPOILS_ON_HOST") + pragma(f"target update to{update}")
        size = f"{len(marks)} * sizeof({kind})"
        return (f"{start} fill({name}, {size}, 5);" + pragma(f"target data map({direction} : {mapped})")
                + f"{{ {body} }} take({name}, {size});")


def program(seed, rounds=8):
    generator = Generator(seed)
    kinds = ["sections", "structs", "nested_pointers", "mappers", "counts", "updates", "updates", "updates"] * rounds
    names = [f"{kind}_{index}" for index, kind in enumerate(kinds)]
    functions = [f"static void {name}(void) {{\n{getattr(generator, kind)()}\n}}\n" for name, kind in zip(names, kinds)]
    calls = [f'if (only < 0 || only == {index}) {{ digest = 0; {name}(); printf("{name} %lx\\n", digest); }}\n'
             for index, name in enumerate(names)]
    main = "int main(int argc, char** argv) {\nconst int only = argc > 1 ? atoi(argv[1]) : -1;\n"
    return PRELUDE + "".join(functions) + main + "".join(calls) + "}\n"


if __name__ == "__main__":
    print(program(int(sys.argv[1])))
