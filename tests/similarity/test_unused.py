"""In each program, every name that starts with `live` must count and none that starts with `dead`."""

import re

import numpy as np
import pytest

from judged.similarity.fingerprints import grams
from judged.similarity.syntax import syntax_of
from judged.similarity.tokens import lexer

PROGRAMS = {
    "prototypes.c": """
        #define dead_max(a, b) { dead1(a); }
        #define LOOP(i) for (i = live1; ; )
        int dead1(int);
        struct node *helper(int);
        int dead_table[3] = {1, 2, 3};
        struct node *helper(int x) { return live2; }
        int dead1(int x) { return dead1(x - 1) + dead2(); }
        int dead2(void)
        { return dead1(0); }
        int main() { int dead3 = 5; LOOP(i) { helper(live3); } }
    """,
    "objects.cpp": """
        using dead_t = long long;
        template <class T> struct dead_tree { T get() { return dead1; } };
        struct Solver { Solver(int n) { live1(); } void dead2() const { dead3; } };
        struct Graph { void go() { live2; } bool operator<(Graph g) { return live3; } } graph;
        vector<pair<int, int>> Graph::dead4(const vector<int> &v) { return dead5; }
        signed main() {
            auto dead6 = [&](int x) { return dead7(x); };
            Solver solver(n);
            graph.go();
            rep(i, n) { live4; }
        }
    """,
    "Threaded.java": """
        import dead.util.*;
        public class Threaded implements Runnable {
            static class Reader { int number() { return live1; } long dead1() { return dead2; } }
            static class dead_tree { int size() { return dead3; } }
            static <T> List<T> dead4(T[] a) throws IOException { return dead5; }
            @Override public void run() { new Reader().number(); int ignored = live2(); }
            class Rooms implements Consumer<String> { public void accept(String s) { live3(); } }
            static void go() { Runnable r = new Runnable() { public void anything() { live4(); } }; r.run(); }
            public static void main(String[] args) { new Thread(new Threaded()).start(); go(new Rooms()); }
        }
    """,
    "program.cs": """
        using dead.Linq;
        namespace Contest { class Program {
            static long Solve() { return live1; }
            static int dead1(int x) => dead2;
            static void Main() { using (var w = Open()) { live2($"{Solve()}"); } }
        } }
    """,
    "program.kt": """
        import dead.math.*
        private fun dead1() = readln().dead2()
        fun <T> List<T>.dead3(): T { return dead4 }
        fun solve(): Int
        { return live1 }
        fun main() { repeat(3) { live2("${solve()}") }
            val time = measure { live3() }
        }
    """,
    "program.go": """
        package main
        import (
            dead "fmt"
        )
        func (h heap) Less(i, j int) bool { return live1 }
        func (t *dead_tree) dead1() { dead2() }
        func solve(n int) (int, error) { return live2 }
        func main() { dead3 := 4
            solve(heap{}) }
    """,
    "program.rs": """
        use dead::{a, b};
        struct dead_set { size: usize }
        impl dead_set { fn new() -> Self { dead1 } }
        impl Ord for Edge { fn cmp(&self, o: &Self) -> Ordering { live1 } }
        pub fn dead2<'a, T: Ord>(v: &'a [T]) -> &'a T { dead3 }
        fn main() { let edges: Vec<Edge> = Vec::new(); live2(edges); }
    """,
    "program.js": """
        const dead1 = (a, b) => { dead2(a) };
        function dead3(a) { return dead4 }
        class Heap { constructor() { live1() } push(x) { live2(x) } toJSON(x) { live4() } }
        const solve = function () { new Heap().push(1) }
        process.stdin.on("end", () => { live5(solve()) })
    """,
    "program.py": """
import dead_os
dead1 = lambda: dead2()
def dead3(a,
b):

# a comment in the margin
    return dead4(a)
class Tree:
    def __init__(self): live1()
    def write(self):
        live3()
def solve():
    return live2(Tree())
print(f"Case {solve()}")
    """,
    "program.rb": """
def dead1(a)
  dead2 a
end
class Tree
  def initialize
    live1
  end
  def each
    live3
  end
end
puts live2(Tree.new)
    """,
    "program.hs": """
import dead.List
dead1 :: Int -> Int
dead1 0 = dead2
dead1 n = dead3
  where dead3 = 1
a +++ b = live1
solve n = live2 n
main = do
  live3 solve
    """,
    "library.cpp": "int helper() { return live1; } int called_by_grader() { return live2; }",
    "library.py": "class Solution:\n    def answer(self):\n        return live1\n",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_only_what_the_program_names_counts(name):
    syntax, text = syntax_of(name), PROGRAMS[name]
    words = np.array(lexer(syntax).words(text))
    counted = " ".join(words[grams({name: text.encode()}, syntax).used])
    assert re.findall(r"(?:live|dead)\w*", counted) == re.findall(r"live\w*", text)


def test_a_function_counts_when_another_file_names_it():
    helpers = b"int used() { return a[i] + b[j] * 2; }"
    main = b"int main() { used(); }"

    def hashes(library):
        found = grams({"lib.h": library, "main.c": main}, syntax_of("main.c"))
        return found.hashes[found.used[found.first]].tolist()

    assert hashes(helpers + b"int spare() { return x[y[z]] - 1 / w; }") == hashes(helpers) != []
