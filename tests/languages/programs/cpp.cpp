#include <iostream>
#include <thread>
#include <vector>

long deep(long n) { volatile long here = 1; return n ? deep(n - 1) + here : 0; }
std::vector<std::vector<char>> kept;

int main() {
    std::string task;
    long n;
    std::cin >> task >> n;
    if (task == "hold") kept.emplace_back(n << 20, 1);
    if (task == "hog") for (long i = 0; i < n; i++) kept.emplace_back(1 << 20, 1);
    if (task == "churn") for (long i = 0; i < n; i++) kept.clear(), kept.emplace_back(1 << 20, 1);
    if (task == "deep") n = deep(n);
    if (task == "threads") {
        std::vector<std::jthread> threads;
        for (long i = 0; i < n; i++) threads.emplace_back(deep, 1000);
    }
    if (task == "fail") throw 1;
    std::cout << n << '\n';
}
