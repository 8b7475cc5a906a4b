/* Linked into a tested program, this says where it died, and then lets it die.
 *
 * It writes a line to the file named by SYSYC_CRASH_FILE, or else to standard error: "sysyc-crash", then in hex the
 * signal, the program counter, the link register, the stack pointer, the faulting address, the executable's address, and the
 * words on the stack that may be return addresses. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>

enum { MAX_RETURNS = 32, MAX_STACK_WORDS = 1 << 14 };
enum { OPENAT = 56, WRITE = 64 };

extern char __executable_start[], _etext[];
static uintptr_t *stack_top;
static const char *path;

/* The program may have taken the name of any function in libc for one of its own. */
static long system_call(long number, long a, long b, long c, long d) {
#ifdef __aarch64__
    register long n __asm__("x8") = number, r0 __asm__("x0") = a, r1 __asm__("x1") = b, r2 __asm__("x2") = c;
    register long r3 __asm__("x3") = d;
    __asm__ volatile("svc 0" : "+r"(r0) : "r"(n), "r"(r1), "r"(r2), "r"(r3) : "memory");
#else
    register long n __asm__("a7") = number, r0 __asm__("a0") = a, r1 __asm__("a1") = b, r2 __asm__("a2") = c;
    register long r3 __asm__("a3") = d;
    __asm__ volatile("ecall" : "+r"(r0) : "r"(n), "r"(r1), "r"(r2), "r"(r3) : "memory");
#endif
    return r0;
}

static void put(long file, uintptr_t number) {
    char text[17] = " ";
    for (int k = 16; k > 0; k--, number /= 16) text[k] = "0123456789abcdef"[number % 16];
    system_call(WRITE, file, (long)text, sizeof text, 0);
}

static void report(int signal, siginfo_t *info, void *context) {
    enum { AT_FDCWD = -100, CREATE_FOR_WRITING = 0101, KILL = 129, GETPID = 172 };
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#ifdef __aarch64__
    uintptr_t pc = machine->pc, link = machine->regs[30], sp = machine->sp;
#else
    uintptr_t pc = machine->__gregs[REG_PC], link = machine->__gregs[REG_RA], sp = machine->__gregs[REG_SP];
#endif
    long file = path ? system_call(OPENAT, AT_FDCWD, (long)path, CREATE_FOR_WRITING, 0600) : 2;
    system_call(WRITE, file, (long)"\nsysyc-crash", 12, 0);
    put(file, signal), put(file, pc), put(file, link), put(file, sp), put(file, (uintptr_t)info->si_addr);
    put(file, (uintptr_t)__executable_start);
    /* After an overflow, the stack pointer may be below the stack. */
    uintptr_t *word = (uintptr_t *)(sp & -8);
    int may_read = signal != SIGSEGV || (uintptr_t)info->si_addr - sp + 4096 > 1 << 20;
    for (int k = 0, found = 0; may_read && word < stack_top && k < MAX_STACK_WORDS && found < MAX_RETURNS; k++, word++)
        if ((uintptr_t)__executable_start <= *word && *word < (uintptr_t)_etext) put(file, *word), found++;
    system_call(WRITE, file, (long)"\n", 1, 0);
    /* The handler is gone by now, so this arrives as soon as it returns. */
    system_call(KILL, system_call(GETPID, 0, 0, 0, 0), signal, 0, 0);
}

__attribute__((constructor)) static void catch_crashes(int count, char **arguments, char **environment) {
    static char stack[1 << 16];
    static const char NAME[] = "SYSYC_CRASH_FILE=";
    (void)count;
    stack_top = (uintptr_t *)arguments;
    for (; environment && *environment; environment++) {
        unsigned same = 0;
        while (NAME[same] && NAME[same] == (*environment)[same]) same++;
        if (!NAME[same]) path = *environment + same;
    }
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    static const struct sigaction action = {.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
    for (unsigned k = 0; k < sizeof signals / sizeof *signals; k++) sigaction(signals[k], &action, 0);
}
