/* The SysY library: input, output and timers, with the contest's symbols and formats.
 *
 * It needs only libc, and compiles alone: sylib.h is not included, so that this one file can be bundled.
 * A number that cannot be read is zero. */
#define _POSIX_C_SOURCE 200809L
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int getint(void) {
    int value;
    return scanf("%d", &value) == 1 ? value : 0;
}

int getch(void) { return getchar(); }

float getfloat(void) {
    float value;
    return scanf("%a", &value) == 1 ? value : 0;
}

int getarray(int values[]) {
    int count = getint();
    for (int i = 0; i < count; i++) values[i] = getint();
    return count;
}

int getfarray(float values[]) {
    int count = getint();
    for (int i = 0; i < count; i++) values[i] = getfloat();
    return count;
}

void putint(int value) { printf("%d", value); }

void putch(int character) { putchar(character); }

void putfloat(float value) { printf("%a", value); }

void putarray(int count, const int values[]) {
    printf("%d:", count);
    for (int i = 0; i < count; i++) printf(" %d", values[i]);
    putchar('\n');
}

void putfarray(int count, const float values[]) {
    printf("%d:", count);
    for (int i = 0; i < count; i++) printf(" %a", values[i]);
    putchar('\n');
}

void putf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
}

/* One pair of starttime() and stoptime(). */
struct interval {
    int start_line, stop_line;
    long long microseconds;
};

static struct interval *intervals;
static size_t interval_count, interval_capacity;
static long long total_microseconds;

static int running, start_line;
static long long start_nanoseconds;

static long long now_in_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void _sysy_starttime(int line) {
    running = 1;
    start_line = line;
    start_nanoseconds = now_in_nanoseconds();
}

void _sysy_stoptime(int line) {
    long long microseconds = (now_in_nanoseconds() - start_nanoseconds) / 1000;
    if (!running) return;
    running = 0;
    total_microseconds += microseconds;
    if (interval_count == interval_capacity) {
        size_t capacity = 2 * interval_capacity + 16;
        struct interval *grown = realloc(intervals, capacity * sizeof *grown);
        if (!grown) return; /* The total still counts it. */
        intervals = grown;
        interval_capacity = capacity;
    }
    intervals[interval_count++] = (struct interval){start_line, line, microseconds};
}

static void print_duration(long long microseconds) {
    long long seconds = microseconds / 1000000;
    fprintf(stderr, "%lldH-%lldM-%lldS-%lldus\n", seconds / 3600, seconds / 60 % 60, seconds % 60,
            microseconds % 1000000);
}

__attribute__((destructor)) static void report_timers(void) {
    fflush(stdout); /* On a terminal, the report follows the program's output. */
    for (size_t i = 0; i < interval_count; i++) {
        fprintf(stderr, "Timer@%04d-%04d: ", intervals[i].start_line, intervals[i].stop_line);
        print_duration(intervals[i].microseconds);
    }
    fputs("TOTAL: ", stderr);
    print_duration(total_microseconds);
}
