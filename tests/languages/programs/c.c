#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *volatile kept;

void *fill(long mib) { return kept = memset(kept = malloc(mib << 20), 1, mib << 20); }
long deep(long n) { volatile long here = 1; return n ? deep(n - 1) + here : 0; }
void *work(void *unused) { deep(1000); return unused; }

int main(void) {
    char task[16];
    long n;
    pthread_t threads[4];
    scanf("%15s %ld", task, &n);
    if (!strcmp(task, "hold")) fill(n);
    if (!strcmp(task, "hog")) for (long i = 0; i < n; i++) fill(1);
    if (!strcmp(task, "churn")) for (long i = 0; i < n; i++) free(fill(1));
    if (!strcmp(task, "deep")) n = deep(n);
    if (!strcmp(task, "threads")) {
        for (long i = 0; i < n; i++) if (pthread_create(&threads[i], NULL, work, NULL)) return 1;
        for (long i = 0; i < n; i++) pthread_join(threads[i], NULL);
    }
    if (!strcmp(task, "fail")) abort();
    printf("%ld\n", n);
}
