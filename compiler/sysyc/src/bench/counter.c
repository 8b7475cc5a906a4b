/* A QEMU plugin that counts the instructions executed between starttime() and stoptime(), or all of them in a
 * program without timers. At exit it writes "MAIN ALL", the counts of the main thread and of all threads, to the
 * file named by its argument out=FILE.
 *
 * The timers are found by their symbols, so the program must be linked statically and not stripped. Distributions
 * do not ship QEMU's plugin header, so the few functions used are declared here. API_VERSION comes from the build. */

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef void executed_callback(unsigned thread, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*)(uint64_t plugin, void *block));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, executed_callback *, int register_access, void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*)(uint64_t plugin, void *data), void *data);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
const char *qemu_plugin_insn_symbol(const void *instruction);

int qemu_plugin_version = API_VERSION;

enum { MAX_THREADS = 64, CACHE_LINE = 64 };

static struct {
  _Alignas(CACHE_LINE) uint64_t untimed;
  uint64_t timed;
} counts[MAX_THREADS];
static atomic_bool timing, ever_timed;
static char output_path[4096];

static void count_block(unsigned thread, void *length) {
  if (atomic_load_explicit(&timing, memory_order_relaxed))
    counts[thread % MAX_THREADS].timed += (uintptr_t)length;
  else
    counts[thread % MAX_THREADS].untimed += (uintptr_t)length;
}

static void switch_timer(unsigned thread, void *on) {
  timing = on != NULL;
  ever_timed = 1;
}

static void instrument(uint64_t plugin, void *block) {
  const char *function = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(block, 0));
  if (function && strcmp(function, "_sysy_starttime") == 0)
    qemu_plugin_register_vcpu_tb_exec_cb(block, switch_timer, 0, (void *)1);
  else if (function && strcmp(function, "_sysy_stoptime") == 0)
    qemu_plugin_register_vcpu_tb_exec_cb(block, switch_timer, 0, NULL);
  else
    qemu_plugin_register_vcpu_tb_exec_cb(block, count_block, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static unsigned long long count_of(int thread) { return ever_timed ? counts[thread].timed : counts[thread].untimed; }

static void report(uint64_t plugin, void *data) {
  unsigned long long all = 0;
  for (int thread = 0; thread < MAX_THREADS; thread++) all += count_of(thread);
  FILE *out = fopen(output_path, "w");
  if (!out) return;
  fprintf(out, "%llu %llu\n", count_of(0), all);
  fclose(out);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv) {
  if (argc != 1 || strncmp(argv[0], "out=", 4) != 0) return 1;
  snprintf(output_path, sizeof output_path, "%s", argv[0] + 4);
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, instrument);
  qemu_plugin_register_atexit_cb(plugin, report, NULL);
  return 0;
}
