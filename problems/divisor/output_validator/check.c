// Called as `check INPUT ANSWER FEEDBACK/`, with the submission's output on stdin.
#include <stdio.h>
#include <stdlib.h>

static void reject(const char *feedback, const char *why) {
    char path[4096];
    snprintf(path, sizeof path, "%sjudgemessage.txt", feedback);
    fprintf(fopen(path, "w"), "%s\n", why);
    exit(43);
}

int main(int argc, char **argv) {
    long long n, divisor;
    char extra;
    if (argc < 4 || fscanf(fopen(argv[1], "r"), "%lld", &n) != 1) return 1;
    if (scanf("%18lld %c", &divisor, &extra) != 1) reject(argv[3], "expected exactly one integer");
    if (divisor <= 1 || divisor >= n) reject(argv[3], "not strictly between 1 and n");
    if (n % divisor) reject(argv[3], "does not divide n");
    return 42;
}
