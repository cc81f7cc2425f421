#include <stdio.h>

double mean(int count, const int *values);

int main(void) {
    int count = 0, values[100];
    while (count < 100 && scanf("%d", &values[count]) == 1) count++;
    printf("%.7f\n", mean(count, values));
}
