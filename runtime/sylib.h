/* The SysY library. A SysY program calls it without a declaration; this header is for C callers. */
#ifndef SYLIB_H
#define SYLIB_H

int getint(void);
int getch(void);
float getfloat(void);
/* Read a count, then that many values, and return the count. */
int getarray(int values[]);
int getfarray(float values[]);

void putint(int value);
void putch(int character);
void putfloat(float value);
/* Print "count:", a space before each value, and a newline. */
void putarray(int count, const int values[]);
void putfarray(int count, const float values[]);
void putf(const char *format, ...);

void _sysy_starttime(int line);
void _sysy_stoptime(int line);
#define starttime() _sysy_starttime(__LINE__)
#define stoptime() _sysy_stoptime(__LINE__)

#endif
