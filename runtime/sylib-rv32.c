/* The SysY library for RV32 Linux, without a C library; docs/other-machines.md has the command that links it.
 *
 * It has no putf, and its timers do nothing. A decimal float is read through a double, so in rare cases its last bit
 * differs from scanf's. */

enum { READ = 63, WRITE = 64, EXIT = 93, END = -1 };

static long system_call(long number, long a, void *b, long c) {
    register long a0 __asm__("a0") = a, a1 __asm__("a1") = (long)b, a2 __asm__("a2") = c, a7 __asm__("a7") = number;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
    return a0;
}

static unsigned char input[4096], output[4096];
static long input_at, input_end, output_end;

static int peek(void) {
    if (input_at >= input_end) input_at = 0, input_end = system_call(READ, 0, input, sizeof input);
    return input_at < input_end ? input[input_at] : END;
}

int getch(void) { return peek() == END ? END : input[input_at++]; }

/* Takes the next character if it is `c`, in either case. */
static int take(int c) { return peek() == c || (c >= 'a' && peek() == c - 32) ? getch() : 0; }

static int take_digit(int base) {
    int c = peek() | 32, digit = '0' <= peek() && peek() <= '9' ? c - '0' : c >= 'a' ? c - 'a' + 10 : base;
    return digit < base ? getch(), digit : END;
}

static int take_sign(void) {
    while (peek() != END && peek() <= ' ') getch();
    return !take('+') && take('-') ? -1 : 1;
}

int getint(void) {
    unsigned sign = take_sign(), value = 0;
    for (int digit; (digit = take_digit(10)) != END;) value = 10 * value + digit;
    return sign * value;
}

float getfloat(void) {
    int sign = take_sign(), is_hex = take('0') && take('x'), base = is_hex ? 16 : 10, exponent = 0;
    double value = 0, scale = 1;
    for (int digit; (digit = take_digit(base)) != END;) value = base * value + digit;
    if (take('.'))
        for (int digit; (digit = take_digit(base)) != END; exponent -= is_hex ? 4 : 1) value = base * value + digit;
    if (take(is_hex ? 'p' : 'e')) exponent += getint();
    for (int k = exponent < 0 ? -exponent : exponent; k > 0; k--) scale *= is_hex ? 2 : 10;
    return sign * (exponent < 0 ? value / scale : value * scale);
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

static void flush(void) {
    for (long at = 0, written = 1; at < output_end && written > 0; at += written)
        written = system_call(WRITE, 1, output + at, output_end - at);
    output_end = 0;
}

void putch(int character) {
    if (output_end == sizeof output) flush();
    output[output_end++] = character;
}

static void put_text(const char *text) {
    while (*text) putch(*text++);
}

static void put_digits(unsigned value) {
    if (value >= 10) put_digits(value / 10);
    putch('0' + value % 10);
}

void putint(int value) {
    if (value < 0) putch('-');
    put_digits(value < 0 ? -(unsigned)value : (unsigned)value);
}

/* As printf's %a. */
void putfloat(float value) {
    if (__builtin_signbit(value)) putch('-');
    double rest = __builtin_fabs(value);
    if (rest - rest != 0) return put_text(rest == rest ? "inf" : "nan");
    int exponent = 0;
    for (; rest >= 2; rest /= 2) exponent++;
    for (; rest && rest < 1; rest *= 2) exponent--;
    put_text(rest > 1 ? "0x1." : rest ? "0x1" : "0x0");
    while ((rest = 16 * (rest - (int)rest))) putch("0123456789abcdef"[(int)rest]);
    put_text(exponent < 0 ? "p" : "p+"), putint(exponent);
}

void putarray(int count, const int values[]) {
    putint(count), putch(':');
    for (int i = 0; i < count; i++) putch(' '), putint(values[i]);
    putch('\n');
}

void putfarray(int count, const float values[]) {
    putint(count), putch(':');
    for (int i = 0; i < count; i++) putch(' '), putfloat(values[i]);
    putch('\n');
}

void _sysy_starttime(int line) { (void)line; }

void _sysy_stoptime(int line) { (void)line; }

/* Compilers call these two for arrays. They are volatile so that gcc does not turn each into a call of itself. */
__attribute__((weak)) void *memset(void *to, int byte, unsigned count) {
    while (count--) ((volatile char *)to)[count] = byte;
    return to;
}

__attribute__((weak)) void *memcpy(void *to, const void *from, unsigned count) {
    while (count--) ((volatile char *)to)[count] = ((const char *)from)[count];
    return to;
}

__attribute__((used)) static void finish(int code) { flush(), system_call(EXIT, code, 0, 0); }

__asm__(".pushsection .text\n.globl _start\n_start:\n"
        ".option push\n.option norelax\n lla gp, __global_pointer$\n.option pop\n"
        "call main\n tail finish\n.popsection");
