/* Runs many linked programs, each in a process of its own, so that one start of QEMU serves them all.
 *
 * Program number N reads the file STEM.in and writes STEM.got, where STEM is argument N. For each, one line on
 * standard output says "exit CODE STACK" or "signal NUMBER 0". STACK is the most bytes that the main thread's stack
 * held. It is measured only if MEASURE_STACK is defined, which needs all STACK_BYTES to be mapped, as QEMU does. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSOR_SECONDS = 3, WALL_SECONDS = 120, OUTPUT_BYTES = 1 << 20 };

extern int (*const programs[])(void);

static void fail(const char *what) {
    perror(what);
    exit(1);
}

static void redirect(int stream, const char *stem, const char *extension, int mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s.%s", stem, extension);
    int file = open(path, mode, 0600);
    if (file < 0 || dup2(file, stream) < 0) fail(path);
}

static void limit(int resource, rlim_t value) { setrlimit(resource, &(struct rlimit){value, value + (value > 0)}); }

/* QEMU translates code when it first runs it, and a child inherits what its parent has translated. */
static void warm_up(void) {
    char text[64];
    int whole;
    float real;
    for (int i = -3; i < 4; i++) {
        snprintf(text, sizeof text, " %d %a %c", i * 1000, (double)(i / 7.0f), 'a');
        sscanf(text, "%d%a", &whole, &real);
    }
}

/* The deepest word that is not zero marks how far the stack grew. Pages that were never touched need no look. */
static long stack_used_below(void *top) {
#ifdef MEASURE_STACK
    enum { SMALLEST_PAGE = 4096, ABOVE_MAIN = 1 << 20 };
    static unsigned char touched[STACK_BYTES / SMALLEST_PAGE];
    uintptr_t page = getpagesize(), length = STACK_BYTES - ABOVE_MAIN, bottom = (uintptr_t)top / page * page - length;
    if (mincore((void *)bottom, length, touched) < 0) fail("mincore");
    uint64_t eight_pages;
    size_t first = 0;
    while (first < length / page && (memcpy(&eight_pages, touched + first, 8), eight_pages == 0)) first += 8;
    long *word = (long *)(bottom + first * page);
    while (word < (long *)top && *word == 0) word++;
    return (char *)top - (char *)word;
#else
    return 0;
#endif
}

int main(int count, char **stems) {
    long *stack_used = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (stack_used == MAP_FAILED) fail("mmap");
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_STACK, STACK_BYTES);
    warm_up();
    for (int i = 1; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            limit(RLIMIT_CPU, PROCESSOR_SECONDS);
            limit(RLIMIT_FSIZE, OUTPUT_BYTES);
            alarm(WALL_SECONDS);
            redirect(STDIN_FILENO, stems[i], "in", O_RDONLY);
            redirect(STDOUT_FILENO, stems[i], "got", O_WRONLY | O_CREAT | O_TRUNC);
            int code = programs[i - 1]();
            fflush(stdout);
            *stack_used = stack_used_below(&code);
            _exit(code);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0) fail("fork");
        if (WIFEXITED(status)) dprintf(STDOUT_FILENO, "exit %d %ld\n", WEXITSTATUS(status), *stack_used);
        else dprintf(STDOUT_FILENO, "signal %d 0\n", WTERMSIG(status));
    }
    return 0;
}
