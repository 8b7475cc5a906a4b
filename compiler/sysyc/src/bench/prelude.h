/* Lets gcc and clang compile a SysY program as C++, where a const int is a constant expression as in SysY. */

extern "C" {
int getint(void);
int getch(void);
float getfloat(void);
/* The library takes an array of any rank as flat storage. */
int getarray(void *values);
int getfarray(void *values);
void putarray(int count, const void *values);
void putfarray(int count, const void *values);
void putint(int value);
void putch(int value);
void putfloat(float value);
void putf(const char *format, ...);
void _sysy_starttime(int line);
void _sysy_stoptime(int line);
}

#define starttime() _sysy_starttime(__LINE__)
#define stoptime() _sysy_stoptime(__LINE__)
