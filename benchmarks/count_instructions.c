/* A QEMU plugin. At each system call, the file named by `to=` gets the instructions run so far.
 * Debian has no qemu-plugin.h, so the few calls that it needs are declared here. */
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct { void *board; size_t offset; } Counter;
typedef void OnSyscall(uint64_t, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                       uint64_t, uint64_t, uint64_t, uint64_t);
enum { ADD = 0 };

void *qemu_plugin_scoreboard_new(size_t);
uint64_t qemu_plugin_u64_sum(Counter);
size_t qemu_plugin_tb_n_insns(const void *);
void qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(void *, int, Counter, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t, OnSyscall *);

int qemu_plugin_version = 4;
static Counter counter;
static uint64_t *published;

static void on_block(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(block, ADD, counter,
                                                      qemu_plugin_tb_n_insns(block));
}

static void on_syscall(uint64_t id, unsigned cpu, int64_t number, uint64_t a, uint64_t b,
                       uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
    *published = qemu_plugin_u64_sum(counter);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    int file = argc == 1 ? open(argv[0] + strlen("to="), O_RDWR) : -1;
    if (file < 0 || ftruncate(file, sizeof *published)) return 1;
    published = mmap(NULL, sizeof *published, PROT_WRITE, MAP_SHARED, file, 0);
    counter.board = qemu_plugin_scoreboard_new(sizeof *published);
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_block);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    return published == MAP_FAILED;
}
