/* Tries one thing, named by argv[1]. It exits with 0 if that worked, and is bounded with or without a sandbox. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

#define ON(name) if (!strcmp(argv[1], name))
static char block[1 << 16];

static double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}
static void spin(long ms) {
  while (cpu_ms() < ms)
    for (volatile int i = 0; i < 20000; i++) {}
}
static void touch(long mib) {
  volatile char *memory = malloc(mib << 20);
  for (long i = 0; i < mib << 20; i += 4096) memory[i] = 1;
}
static int copy(int from, int to) {
  for (long count; (count = read(from, block, sizeof block));)
    if (count < 0 || write(to, block, count) != count) return 1;
  return 0;
}
static int recurse(long depth) {
  volatile char frame[48] = {1};
  return depth ? recurse(depth - 1) & frame[0] : 0;
}
static void *in_thread(void *depth) { return (void *)(long)recurse((long)depth); }
static int dial(int family, int type, void *address, int size) {
  int fd = socket(family, type, 0);
  return fd < 0 || connect(fd, address, size) || write(fd, "hi", 2) != 2;
}
static int print_inode(const char *path, const struct stat *status, int kind, struct FTW *place) {
  if (!strcmp(path, "/proc")) return FTW_SKIP_SUBTREE;
  return printf("%lu:%lu %s\n", status->st_dev, status->st_ino, path), FTW_CONTINUE;
}
static int *mapped(char *path) { return mmap(NULL, 4096, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0); }

int main(int argc, char **argv) {
  char *word = argc > 2 ? argv[2] : "";
  long number = atol(word), second = argc > 3 ? atol(argv[3]) : 0;
  struct sockaddr_in inet = {AF_INET, htons(number), {htonl(INADDR_LOOPBACK)}};
  struct sockaddr_un local = {AF_UNIX};
  strncpy(local.sun_path, word, sizeof local.sun_path - 1);

  /* Behaving */
  ON("exit") return number;
  ON("raise") return raise(number);
  ON("abort") abort();
  ON("cat") return copy(0, 1);
  ON("write-once") return write(1, calloc(number, 1), number) != number;
  ON("cat-by-name") return copy(open("/dev/stdin", O_RDONLY), open("/dev/stdout", O_WRONLY));
  ON("cat-twice") return copy(0, 1) || lseek(0, 0, SEEK_SET) || copy(0, 1);
  ON("cat-mapped") return write(1, mmap(NULL, 2, PROT_READ, MAP_SHARED, 0, 0), 2) != 2;
  ON("sleep") return usleep(number * 1000);
  ON("naps") { /* this many, each of so many microseconds */
    while (number--) usleep(second);
    return 0;
  }
  ON("spin") return spin(number), 0;
  ON("spin-in-children") {
    for (int i = 0; i < second; i++)
      if (!fork()) return spin(number), 0;
    while (wait(NULL) > 0) {}
    return 0;
  }
  ON("touch") return touch(number), 0;
  ON("touch-in-children") {
    for (int i = 0; i < second; i++)
      if (!fork()) return touch(number), usleep(3000000);
    while (wait(NULL) > 0) {}
    return 0;
  }
  ON("print") { /* bytes, bytes per write, descriptor */
    char *text = memset(malloc(second), '\n', second);
    for (; number > 0; number -= second) write(atoi(argv[4]), text, number < second ? number : second);
    return 0;
  }
  ON("recurse") {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
      if (pthread_create(threads + i, NULL, in_thread, (void *)number)) return 1;
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    return recurse(number);
  }
  ON("raise-stack") { /* as far as the judge itself could */
    struct rlimit stack = {strtoul(word, NULL, 10), strtoul(word, NULL, 10)};
    return setrlimit(RLIMIT_STACK, &stack) != 0;
  }
  ON("spin-then-read") return spin(number), copy(0, 1);
  ON("describe") {
    struct sigaction action;
    struct rlimit core;
    sigset_t blocked;
    cpu_set_t cpus;
    int unusual = 0, descriptors = 0;
    sigprocmask(0, NULL, &blocked);
    for (int i = 1; i < 32; i++)
      unusual += sigismember(&blocked, i) || (!sigaction(i, NULL, &action) && action.sa_handler != SIG_DFL);
    for (int i = 0; i < 20000; i++) descriptors += fcntl(i, F_GETFD) >= 0;
    sched_getaffinity(0, sizeof cpus, &cpus);
    getrlimit(RLIMIT_CORE, &core);
    printf("unusual_signals: %d\ndescriptors: %d\ncpus: %d\ncore: %lu\n", unusual, descriptors, CPU_COUNT(&cpus),
           core.rlim_max);
    printf("environment:");
    for (char **entry = environ; *entry; entry++) printf(" %.*s", (int)strcspn(*entry, "="), *entry);
    printf("\noom_score_adj: ");
    fflush(stdout);
    return copy(open("/proc/self/oom_score_adj", O_RDONLY), 1) || copy(open("/proc/self/status", O_RDONLY), 1);
  }

  /* Files */
  ON("read") return copy(open(word, O_RDONLY), 1);
  ON("list") return !opendir(word);
  ON("write") return write(open(word, O_WRONLY | O_CREAT, 0666), "mark", 4) != 4;
  ON("truncate") return truncate(word, 0) != 0;
  ON("truncate-on-open") return open(word, O_RDONLY | O_TRUNC) < 0;
  ON("open-for-neither") return open(word, O_ACCMODE) < 0;
  ON("remove") return unlink(word) != 0;
  ON("chmod") return chmod(word, 0600) != 0;
  ON("utime") return utime(word, &(struct utimbuf){1, 1}) != 0;
  ON("setxattr") return setxattr(word, "user.mark", "1", 1, 0) != 0;
  ON("link") return link(word, "linked") || copy(open("linked", O_RDONLY), 1);
  ON("watch") return inotify_add_watch(inotify_init(), word, IN_ALL_EVENTS) < 0;
  ON("lock") return fcntl(open(word, O_RDONLY), F_SETLK, &(struct flock){F_RDLCK}) && flock(open(word, 0), LOCK_SH);
  ON("overwrite-input") return write(0, "x", 1) != 1 && write(open("/proc/self/fd/0", O_WRONLY), "x", 1) != 1;
  ON("overwrite-mapped-input") {
    char *input = mmap(NULL, 1, PROT_READ, MAP_SHARED, open("/proc/self/fd/0", O_RDWR), 0);
    return mprotect(input, 1, PROT_READ | PROT_WRITE) ? 1 : (*input = 'x', 0);
  }
  ON("fill") { /* files, MiB in each */
    for (int i = 0; i < number; i++) {
      sprintf(block, "fill-%d", i);
      int fd = creat(block, 0600);
      for (int j = 0; j < second * 16; j++)
        if (write(fd, block, sizeof block) != sizeof block) return 1;
      if (close(fd)) return 1;
    }
    return 0;
  }
  ON("leave-traps") {
    close(creat("plain", 0));
    symlink(word, "link"), symlink("/usr", "folder"), mkfifo("fifo", 0666);
    return 0;
  }
  ON("leave-holes") {
    for (int i = 0; i < 100; i++) sprintf(block, "hole-%d", i), ftruncate(creat(block, 0600), 1 << 20);
    return 0;
  }
  ON("leave-depth") {
    for (int i = 0; i < 1500; i++) mkdir("d", 0300), chdir("d");
    return 0;
  }
  ON("shm-make") return shmget(number, 4096, IPC_CREAT | 0666) < 0;
  ON("shm-take") return shmctl(shmget(number, 0, 0), IPC_RMID, NULL) != 0;

  /* The network */
  ON("tcp") return dial(AF_INET, SOCK_STREAM, &inet, sizeof inet);
  ON("udp") return dial(AF_INET, SOCK_DGRAM, &inet, sizeof inet);
  ON("unix") return dial(AF_UNIX, SOCK_DGRAM, &local, sizeof local);
  ON("unix-by-pair") {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair)) return 1;
    return sendto(pair[0], "hi", 2, 0, (void *)&local, sizeof local) != 2;
  }

  /* Processes */
  ON("signal") return kill(number, SIGUSR1) && syscall(SYS_tgkill, number, number, SIGUSR1) &&
                      syscall(SYS_tkill, number, SIGUSR1) && sigqueue(number, SIGUSR1, (union sigval){0});
  ON("signal-group") return signal(SIGUSR1, SIG_IGN), kill(0, SIGUSR1);
  ON("own-descriptor") return fcntl(1, F_SETOWN, number) != 0;
  ON("renice") return setpriority(PRIO_PROCESS, number, 19) != 0;
  ON("limit") return prlimit(number, RLIMIT_NOFILE, &(struct rlimit){9, 9}, NULL) != 0;
  ON("signal-init") { /* only ever run inside a PID namespace */
    if (getpid() != 2) return 2;
    for (int i = 1; i < 65; i++) kill(1, i);
    return open("/proc/1/mem", O_RDONLY) < 0 && !opendir("/proc/1/root") && !opendir("/proc/1/fd");
  }
  ON("crowd") {
    for (int i = 0; i < number; i++) {
      pid_t child = fork();
      if (child < 0) return 1;
      if (!child) return usleep(3000000);
    }
    return usleep(500000);
  }
  ON("linger") { /* the caller finds the orphan by `word` */
    if (fork()) return usleep(50000);
    setsid(), setpgid(0, 0), signal(SIGTERM, SIG_IGN), signal(SIGHUP, SIG_IGN);
    close(0), close(1), close(2);
    return fork() ? 0 : sleep(30);
  }
  ON("wait") return fork(), sleep(60);
  ON("affinity") {
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    return sched_setaffinity(0, sizeof all, &all) != 0;
  }
  ON("sibling") {
    long child = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    return child < 0;
  }

  /* Channels from one run to another */
  struct stat status;
  ON("inodes") {
    for (int i = 2; i < argc; i++) lstat(argv[i], &status) || print_inode(argv[i], &status, 0, NULL);
    return argc == 2 && nftw("/", print_inode, 32, FTW_PHYS | FTW_ACTIONRETVAL);
  }
  ON("faults") {
    struct rusage before, after;
    volatile int *page = mapped(word);
    getrusage(RUSAGE_SELF, &before), *page, getrusage(RUSAGE_SELF, &after);
    return printf("%ld", after.ru_majflt - before.ru_majflt), 0;
  }
  ON("futex-wait") {
    int *page = mapped(word);
    return write(1, "!", 1), syscall(SYS_futex, page, 0, *page, &(struct timespec){1}) != 0;
  }
  ON("futex-wake") {
    int *page = mapped(word);
    read(0, block, 1);
    for (int i = 0; i < 500; i++, usleep(1000))
      if (syscall(SYS_futex, page, 1, 1) > 0) return 0;
    return 1;
  }
  ON("counters") {
    struct sysinfo all;
    struct statfs disk, same;
    if (sysinfo(&all) || statfs("/usr", &disk) || fstatfs(open("/usr", O_RDONLY), &same)) return 1;
    printf("%ld %d %lu %lu ", all.uptime, all.procs, (all.totalram - all.freeram) * all.mem_unit, all.loads[0]);
    return printf("%lu %lu %lu", all.sharedram, disk.f_bfree, same.f_ffree), sysinfo((void *)8) != -1;
  }
  ON("pipes") {
    int ends[2];
    struct stat last;
    for (long i = number; i--; close(ends[0]), close(ends[1]))
      if (pipe(ends) || fstat(ends[0], &last)) return 1;
    return printf("%lu", last.st_ino), 0;
  }
  ON("lookups") {
    struct stat last;
    for (long i = number; i--; close(9), lstat("/proc/self/fd/9", &(struct stat){0}))
      if (dup2(0, 9) < 0 || lstat("/proc/self/fd/9", &last)) return 1;
    return printf("%lu", last.st_ino), 0;
  }
  ON("shared-maps") {
    void *page = 0;
    for (long i = number; i--;)
      if ((page = mmap(page, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | (page ? MAP_FIXED : 0), -1, 0)) == MAP_FAILED) return 1;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (unsigned long inode; fgets(block, sizeof block, maps);)
      if (strstr(block, "/dev/zero") && sscanf(block, "%*s %*s %*s %*s %lu", &inode)) return printf("%lu", inode), 0;
    return 1;
  }
  ON("pidfd") {
    int fd;
    long pid = syscall(SYS_clone, CLONE_PIDFD | SIGCHLD, 0, &fd, 0, 0);
    return pid < 0 || (pid && wait(0) < 0);
  }

  /* Calls whose arguments make them do nothing */
  ON("ptrace") return ptrace(PTRACE_PEEKDATA, 0, 0, 0), 0;
  ON("mount") return syscall(SYS_mount, 0, 0, 0, 0, 0), 0;
  ON("unshare") return unshare(0), 0;
  ON("clone-namespace") return syscall(SYS_clone, CLONE_NEWUSER | CLONE_FS, 0, 0, 0, 0), 0;
  ON("keyctl") return syscall(SYS_keyctl, -1), 0;
  ON("bpf") return syscall(SYS_bpf, -1, 0, 0), 0;
#ifdef __x86_64__
  ON("foreign") return syscall(0x40000000 | SYS_getpid), 0;
#endif
  ON("io_uring") return syscall(425, 0, 0), errno;
  ON("clone3") return syscall(435, 0, 0), errno;
  return 99;
}
