// Preloaded, it fails the Nth call that changes a file or a folder, SQLite's own included.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define MOST_UNSYNCED 64

// The order is that of WAYS in crashes.py.
enum { DEATH, ONE_EIO, ONE_ENOSPC, EIO_THEN_DEATH, EIO_FROM_THEN, ENOSPC_FROM_THEN };

// While `failing_at` is 0 nothing is counted.
int calls, failing_at, way, unsynced;
static ino_t unsynced_nodes[MOST_UNSYNCED];

static int fails(void) {
    if (!failing_at || ++calls < failing_at || (calls > failing_at && way < EIO_FROM_THEN))
        return 0;
    if (way == DEATH)
        raise(SIGKILL);
    errno = way == ONE_ENOSPC || way == ENOSPC_FROM_THEN ? ENOSPC : EIO;
    return 1;
}

static void note(ino_t node, int is_unsynced) {
    if (!failing_at)
        return;
    for (int n = 0; n < unsynced; n++)
        if (unsynced_nodes[n] == node)
            unsynced_nodes[n] = unsynced_nodes[--unsynced];
    if (is_unsynced && unsynced < MOST_UNSYNCED)
        unsynced_nodes[unsynced++] = node;
}

// `offset` is negative for the file's own position.
static ssize_t put(int file, const void *bytes, size_t size, off_t offset) {
    struct stat about;
    int is_file = file > 2 && !fstat(file, &about) && S_ISREG(about.st_mode);
    if (is_file && way == DEATH && calls + 1 == failing_at)  // It dies with half of it written.
        offset < 0 ? REAL(write)(file, bytes, size / 2)
                   : REAL(pwrite64)(file, bytes, size / 2, offset);
    if (is_file && way == EIO_THEN_DEATH && calls >= failing_at)
        raise(SIGKILL);
    if (is_file && fails())
        return -1;
    if (is_file && size > 1)  // By single bytes SQLite grows its index, which it can build anew.
        note(about.st_ino, 1);
    return offset < 0 ? REAL(write)(file, bytes, size) : REAL(pwrite64)(file, bytes, size, offset);
}

ssize_t write(int file, const void *bytes, size_t size) { return put(file, bytes, size, -1); }
ssize_t pwrite(int file, const void *bytes, size_t size, off_t at) { return put(file, bytes, size, at); }
ssize_t pwrite64(int file, const void *bytes, size_t size, off_t at) { return put(file, bytes, size, at); }

// What is written outlives a process without a real sync, which would only take time.
int fsync(int file) {
    struct stat about;
    if (fails() || fstat(file, &about))
        return -1;
    note(about.st_ino, 0);
    return 0;
}

int fdatasync(int file) { return fsync(file); }

int rename(const char *from, const char *to) {
    struct stat folder;
    if (fails())
        return -1;
    if (!stat(dirname(strdupa(to)), &folder))
        note(folder.st_ino, 1);
    return REAL(rename)(from, to);
}

int unlink(const char *path) { return fails() ? -1 : REAL(unlink)(path); }
int mkdir(const char *path, mode_t mode) { return fails() ? -1 : REAL(mkdir)(path, mode); }
int ftruncate(int file, off_t size) { return fails() ? -1 : REAL(ftruncate)(file, size); }
int ftruncate64(int file, off_t size) { return fails() ? -1 : REAL(ftruncate64)(file, size); }
