// Called as `interact INPUT ANSWER FEEDBACK/`, with stdin and stdout connected to the submission.
#include <stdio.h>
#include <stdlib.h>

static void reject(const char *feedback, const char *why) {
    char path[4096];
    snprintf(path, sizeof path, "%sjudgemessage.txt", feedback);
    fprintf(fopen(path, "w"), "%s\n", why);
    exit(43);
}

int main(int argc, char **argv) {
    int secret, guess;
    char extra;
    if (argc < 4 || fscanf(fopen(argv[1], "r"), "%d", &secret) != 1) return 1;
    for (int turn = 0; turn < 10; turn++) {
        if (scanf("%9d", &guess) != 1) reject(argv[3], "expected a guess");
        if (guess < 1 || guess > 1000) reject(argv[3], "the guess is out of range");
        puts(secret < guess ? "lower" : secret > guess ? "higher" : "correct");
        fflush(stdout);
        if (guess != secret) continue;
        if (scanf(" %c", &extra) == 1) reject(argv[3], "output after the correct guess");
        return 42;
    }
    reject(argv[3], "more than 10 guesses");
}
