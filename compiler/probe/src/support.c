/* What the shadow calls: it switches the counters, sends the trace, and checks the calling convention.
 *
 * This runs as it was linked, not shadowed, so it is never counted. Its first call comes before libc has started,
 * so it makes its own system calls. */
#include <stdint.h>

typedef uint64_t word;

/* Numbered as in shadow/mod.rs and abi.rs. */
enum event { START, ENTER_MAIN, START_TIMER, STOP_TIMER, EXIT, SYSTEM_CALL, OWN_SYSTEM_CALL, CALL, INDIRECT_JUMP,
             OWN_INDIRECT_JUMP, MISALIGNED, SEND_TRACE };
enum returns { OWN, NOTHING, INT, FLOAT, UNKNOWN };
enum rule { CALL_ALIGNMENT, CALLEE_SAVED, STACK_POINTER, RETURN_ADDRESS, ACCESS_ALIGNMENT, NO_KERNEL };

enum { PAGE = 1 << 16, MAX_VIOLATIONS = 64, MAX_DEPTH = 1 << 22 };
/* The shadow lowers the stack pointer by this much for a call, and keeps the link register there. */
enum { GAP = 2032 };

/* As in record.rs. */
static struct record {
    word counters, counter_bytes;
    word spoilt_registers, first_spoilt_call, last_spoilt_call;
    word was_timed, had_threads, had_untraceable_thread;
    word violation_count;
    struct violation { word rule, address, detail; } violations[MAX_VIOLATIONS];
} *record;
static long record_file;

/* The program's registers, which the trampoline saves and then restores. Floating-point ones are numbered from 32. */
struct registers {
    word x[32];
    struct { word low, high; } f[32];
    word *sp;
    const uint32_t *resume;
};

#define BITS(low, high) (~0ull << (low) & ~0ull >> (63 - (high)))

#ifdef __aarch64__
/* x[31] holds the flags. Of v8 to v15, a callee keeps only the low half. */
enum { LINK = 30, SYSTEM_CALL_NUMBER = 8, HAS_KERNEL = 1 };
static const word CALLEE_SAVED_SET = BITS(19, 29) | BITS(40, 47);
static const word CALLER_SAVED_SET = BITS(0, 18) | BITS(31, 63);
static const word RESULTS[] = {[INT] = BITS(0, 0), [FLOAT] = BITS(32, 32), [UNKNOWN] = BITS(0, 1) | BITS(32, 35)};
#define EACH_X ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29\n"
#else
enum { LINK = 1, SYSTEM_CALL_NUMBER = 17, HAS_KERNEL = 0 };
static const word CALLEE_SAVED_SET = BITS(3, 4) | BITS(8, 9) | BITS(18, 27) | BITS(40, 41) | BITS(50, 59);
static const word CALLER_SAVED_SET = BITS(5, 7) | BITS(10, 17) | BITS(28, 39) | BITS(42, 49) | BITS(60, 63);
static const word RESULTS[] = {[INT] = BITS(10, 10), [FLOAT] = BITS(42, 42), [UNKNOWN] = BITS(10, 11) | BITS(42, 43)};
#define EACH_X ".irp n, 3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
#endif
#define EACH_F ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"

long sysyc_probe_system_call(word a, word b, word c, word d, word e, word f, word number);

__asm__(".pushsection .text\n.balign 4\n"
        ".globl sysyc_probe_trampoline\n.type sysyc_probe_trampoline, %function\n"
        "sysyc_probe_trampoline:\n"
#ifdef __aarch64__
        "sub sp, sp, 784\n"
        EACH_X "str x\\n, [sp, 8 * \\n]\n.endr\n"
        EACH_F "str q\\n, [sp, 256 + 16 * \\n]\n.endr\n"
        "mrs x0, nzcv\n str x0, [sp, 248]\n add x0, sp, 784\n str x0, [sp, 768]\n str x30, [sp, 776]\n"
        "mov x0, sp\n bl sysyc_probe_event\n"
        "ldr x0, [sp, 248]\n msr nzcv, x0\n"
        EACH_F "ldr q\\n, [sp, 256 + 16 * \\n]\n.endr\n"
        EACH_X "ldr x\\n, [sp, 8 * \\n]\n.endr\n"
        "ldr x30, [sp, 768]\n str x0, [x30, 8]\n ldr x0, [sp, 776]\n mov sp, x30\n mov x30, x0\n ldr x0, [sp, 8]\n ret\n"
        "sysyc_probe_system_call: mov x8, x6\n svc 0\n ret\n"
#else
        "addi sp, sp, -784\n"
        EACH_X "sd x\\n, 8 * \\n(sp)\n.endr\n"
        EACH_F "fsd f\\n, 256 + 16 * \\n(sp)\n.endr\n"
        "addi a0, sp, 784\n sd a0, 768(sp)\n sd ra, 776(sp)\n"
        ".option push\n.option norelax\n lla gp, __global_pointer$\n.option pop\n"
        "mv a0, sp\n call sysyc_probe_event\n"
        EACH_F "fld f\\n, 256 + 16 * \\n(sp)\n.endr\n"
        EACH_X "ld x\\n, 8 * \\n(sp)\n.endr\n"
        "ld ra, 776(sp)\n ld sp, 768(sp)\n ret\n"
        "sysyc_probe_system_call: mv a7, a6\n ecall\n ret\n"
#endif
        ".popsection\n");

enum { FTRUNCATE = 46, OPENAT = 56, WRITE = 64, EXIT_GROUP = 94, NANOSLEEP = 101, SCHED_YIELD = 124, GETTID = 178 };
enum { CLONE = 220, MMAP = 222, CLONE3 = 435 };
enum { SHARED = 1, PRIVATE = 2, FIXED = 0x10, ANONYMOUS = 0x20, NO_RESERVE = 0x4000 };

static long checked(long result) {
    if (result < 0) sysyc_probe_system_call(125, 0, 0, 0, 0, 0, EXIT_GROUP);
    return result;
}

static void *map(word address, word size, word flags, word offset) {
    word file = flags & ANONYMOUS ? -1 : record_file;
    return (void *)checked(sysyc_probe_system_call(address, size, 3, flags, file, offset, MMAP));
}

/* ---- Counting ---- */

/* The shadow always counts at one address. What is mapped there decides where the counts go. */
static enum phase { BEFORE_MAIN, UNTIMED, TIMED, AFTER_MAIN } phase;

static void enter(enum phase next) {
    word size = record->counter_bytes;
    if (next == AFTER_MAIN) map(record->counters, size, PRIVATE | ANONYMOUS | FIXED, 0);
    else map(record->counters, size, SHARED | FIXED, next == TIMED ? PAGE + size : PAGE);
    phase = next;
}

/* ---- Tracing ---- */

/* A chunk is a header and up to this many bytes, so a pipe takes it whole even if two threads write. The shadow fills
 * it from FIRST_BYTE of a block on, and sends it when the cursor is less than that far into a block. */
enum { BLOCK = 4096, FIRST_BYTE = 512 };
static long trace_file;
/* Takes what a new thread traces until it has a buffer. */
static word no_buffer[FIRST_BYTE / 8] __attribute__((aligned(BLOCK)));

/* Many compilers for RISC-V use the thread pointer as one more register, and that board has one core. */
#ifdef __aarch64__
#define PER_THREAD __thread __attribute__((tls_model("local-exec")))
#else
#define PER_THREAD
#endif
PER_THREAD word *sysyc_probe_cursor = no_buffer;
static PER_THREAD word *chunk, thread;

__attribute__((noinline)) static void forget_buffer(void) { sysyc_probe_cursor = no_buffer; }

static void start_tracing(word path) {
    enum { AT_FDCWD = -100, WRITE_ONLY = 1 };
    trace_file = checked(sysyc_probe_system_call(AT_FDCWD, path, WRITE_ONLY, 0, 0, 0, OPENAT));
#ifdef __aarch64__
    /* This serves until libc has set up the thread's variables. */
    static word early_variables[512];
    __asm__ volatile("msr tpidr_el0, %0" : : "r"(early_variables) : "memory");
#endif
    forget_buffer();
}

static void send_trace(word system_call) {
    if (chunk) {
        word count = sysyc_probe_cursor - chunk - 1;
        *chunk = thread << 32 | (system_call & 0xffff) << 16 | count;
        checked(sysyc_probe_system_call(trace_file, (word)chunk, 8 + 8 * count, 0, 0, 0, WRITE));
    } else {
        chunk = (word *)map(0, 2 * BLOCK, PRIVATE | ANONYMOUS, 0) + FIRST_BYTE / 8 - 1;
        thread = sysyc_probe_system_call(0, 0, 0, 0, 0, 0, GETTID);
    }
    sysyc_probe_cursor = chunk + 1;
}

static void trace_system_call(struct registers *registers, word number) {
    enum { CLONE_SETTLS = 0x80000 };
    if (number == CLONE || number == CLONE3) {
        word flags = number == CLONE ? registers->x[0] : HAS_KERNEL ? *(word *)registers->x[0] : 0;
        if (!HAS_KERNEL || !(flags & CLONE_SETTLS)) record->had_untraceable_thread = 1, checked(-1);
    }
    send_trace(number);
    /* A thread that waits should leave the host's time to the one that works. */
    static const long pause[2] = {0, 200000};
    if (number == SCHED_YIELD) sysyc_probe_system_call((word)pause, 0, 0, 0, 0, 0, NANOSLEEP);
}

/* ---- Starting ---- */

/* Opens the record, and gives the program a first stack frame that is the same in every run: at the end of a page,
 * and with no environment. It also hides the kernel's shared library, which has no shadow. */
static void start(struct registers *registers) {
    enum { AT_FDCWD = -100, READ_WRITE = 2, AT_SYSINFO_EHDR = 33 };
    word *old = registers->sp + GAP / 8;
    record_file = checked(sysyc_probe_system_call(AT_FDCWD, old[2], READ_WRITE, 0, 0, 0, OPENAT));
    record = map(0, PAGE, SHARED, 0);
    checked(sysyc_probe_system_call(record_file, PAGE + 2 * record->counter_bytes, 0, 0, 0, 0, FTRUNCATE));
    if (old[0] > 2) start_tracing(old[3]);

    word *auxiliary = old + old[0] + 2;
    while (*auxiliary++) {}
    volatile word *fresh = (word *)(((word)registers - 2 * GAP) / PAGE * PAGE - 2 * GAP);
    registers->sp = (word *)fresh - GAP / 8;
    *fresh++ = 1, *fresh++ = old[1], *fresh++ = 0, *fresh++ = 0;
    for (; auxiliary[0]; auxiliary += 2)
        if (auxiliary[0] != AT_SYSINFO_EHDR) *fresh++ = auxiliary[0], *fresh++ = auxiliary[1];
    *fresh++ = 0, *fresh++ = 0;
}

/* ---- The calling convention ---- */

/* The calls that have not returned. */
static struct call {
    word address, return_address, *sp, returns;
    word saved[26];
} *calls;
static word depth;
static struct registers before_library_call;

static word *value(struct registers *registers, int number) {
    return number < 32 ? &registers->x[number] : &registers->f[number - 32].low;
}

static void report(enum rule rule, word address, word detail) {
    for (word k = 0; k < record->violation_count; k++) {
        struct violation *known = &record->violations[k];
        if (known->rule == rule && known->address == address && (rule != CALLEE_SAVED || known->detail == detail)) return;
    }
    if (record->violation_count < MAX_VIOLATIONS)
        record->violations[record->violation_count++] = (struct violation){rule, address, detail};
}

/* There is one list of calls, so it is given up when a second thread starts. */
static int follows_calls(void) { return !record->had_threads && depth < MAX_DEPTH; }

static void call(struct registers *registers, word address, word size, enum returns returns) {
    if ((word)registers->sp % 16) report(CALL_ALIGNMENT, address, (word)registers->sp % 16);
    if (!follows_calls()) return;
    if (!calls) calls = map(0, MAX_DEPTH * sizeof *calls, PRIVATE | ANONYMOUS | NO_RESERVE, 0);
    struct call *call = &calls[depth++];
    call->address = address, call->return_address = address + size, call->sp = registers->sp, call->returns = returns;
#pragma GCC unroll 64
    for (int number = 0, k = 0; number < 64; number++)
        if (CALLEE_SAVED_SET >> number & 1) call->saved[k++] = *value(registers, number);
    if (returns == OWN) return;
    for (int number = 0; number < 32; number++)
        before_library_call.x[number] = registers->x[number], before_library_call.f[number] = registers->f[number];
}

/* A value that differs from `old` as a number, as an address and as a truth value. */
static word spoilt(word old) { return (uint32_t)old == 1 ? 0 : old ^ 0xf05a5a5af05a5a5a; }

/* Each register that the library may change is either spoilt, or put back as it was, as the record says. */
static void return_from_library(struct registers *registers, const struct call *call) {
    int is_chosen = record->first_spoilt_call <= call->address && call->address <= record->last_spoilt_call;
    word changed = CALLER_SAVED_SET & ~RESULTS[call->returns];
    for (int number = 0; number < 64; number++) {
        if (!(changed >> number & 1)) continue;
        int spoils = is_chosen && record->spoilt_registers >> number & 1;
        if (number >= 32) {
            word old = before_library_call.f[number - 32].high;
            registers->f[number - 32].high = spoils ? spoilt(old) : old;
        }
        if (CALLEE_SAVED_SET >> number & 1) continue;
        word old = *value(&before_library_call, number);
        *value(registers, number) = spoils ? spoilt(old) : old;
    }
}

/* A register that was not restored is put right, so that the function's callers are not blamed too. */
static void return_from_own(struct registers *registers, const struct call *call, word address) {
    if (registers->sp != call->sp) report(STACK_POINTER, address, (word)registers->sp - (word)call->sp);
#pragma GCC unroll 64
    for (int number = 0, k = 0; number < 64; number++) {
        if (!(CALLEE_SAVED_SET >> number & 1)) continue;
        if (*value(registers, number) != call->saved[k]) report(CALLEE_SAVED, address, number);
        *value(registers, number) = call->saved[k++];
    }
}

static void jump(struct registers *registers, word address, int base, int is_own) {
    if (!follows_calls() || !depth) return;
    word target = base == LINK ? *registers->sp : registers->x[base];
    word found = depth;
    if (is_own && base == LINK) {
        /* Some compilers jump with a call instruction, which leaves calls that never return. */
        while (found && calls[found - 1].return_address != target) found--;
        if (!found) return report(RETURN_ADDRESS, address, 0);
    } else if (calls[depth - 1].return_address != target || calls[depth - 1].sp != registers->sp) {
        return;
    }
    depth = found - 1;
    /* One of the program's functions may end by jumping into the library, having changed what it likes. */
    if (is_own) return_from_own(registers, &calls[depth], address);
    else if (calls[depth].returns != OWN) return_from_library(registers, &calls[depth]);
}

/* Two words follow the shadow's call: the event, its detail and its instruction's size, then that one's address. */
__attribute__((used)) static void sysyc_probe_event(struct registers *registers) {
    word event = registers->resume[0] & 255, detail = registers->resume[0] >> 8 & 255, size = registers->resume[0] >> 16;
    word address = registers->resume[1], number = registers->x[SYSTEM_CALL_NUMBER];
    registers->resume += 2;
    switch (event) {
    case START: return start(registers);
    case ENTER_MAIN:
        if (phase == BEFORE_MAIN) enter(UNTIMED);
        return;
    case START_TIMER: return record->was_timed = 1, enter(TIMED);
    case STOP_TIMER: return enter(UNTIMED);
    case EXIT: return enter(AFTER_MAIN);
    case OWN_SYSTEM_CALL:
    case SYSTEM_CALL:
        if (event == OWN_SYSTEM_CALL && !HAS_KERNEL) report(NO_KERNEL, address, number);
        if (number == CLONE || number == CLONE3) record->had_threads = 1;
        if (trace_file) trace_system_call(registers, number);
        return;
    case SEND_TRACE: return send_trace(0);
    case CALL: return call(registers, address, size, detail);
    case INDIRECT_JUMP:
    case OWN_INDIRECT_JUMP: return jump(registers, address, detail, event == OWN_INDIRECT_JUMP);
    case MISALIGNED: return report(ACCESS_ALIGNMENT, address, 0);
    }
}
