/* Runs many linked programs, each in a process of its own, so that one start of QEMU serves them all.
 *
 * Program number N reads the file STEM.in and writes STEM.got, where STEM is argument N. For each, one line on
 * standard output says "exit CODE" or "signal NUMBER". */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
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

int main(int count, char **stems) {
    limit(RLIMIT_CORE, 0);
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
            _exit(code);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0) fail("fork");
        if (WIFEXITED(status)) dprintf(STDOUT_FILENO, "exit %d\n", WEXITSTATUS(status));
        else dprintf(STDOUT_FILENO, "signal %d\n", WTERMSIG(status));
    }
    return 0;
}
