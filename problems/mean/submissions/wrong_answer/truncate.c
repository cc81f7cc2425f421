// Divides integers.
double mean(int count, const int *values) {
    int sum = 0;
    for (int i = 0; i < count; i++) sum += values[i];
    return sum / count;
}
