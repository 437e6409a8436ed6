/* Keeps making the calls that a signal or a stop would cut short, until a file exists. It fails if one is. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
enum { kBytes = 3 << 20 };

static char sent[kBytes], received[kBytes];
static int pipe_ends[2], socket_ends[2];
static volatile sig_atomic_t signals;

static void count_signal(int number) { signals += number == SIGPROF; }

static void* receive(void* nothing) {
  for (;;) {
    for (int transfer = 0; transfer < 2; transfer++) {
      for (ssize_t have = 0, more = 0; have < kBytes; have += more)
        REQUIRE((more = read(pipe_ends[0], received + have, kBytes - have)) > 0);
      REQUIRE(memcmp(sent, received, kBytes) == 0);
    }
    for (int transfer = 0; transfer < 2; transfer++) {
      REQUIRE(recv(socket_ends[0], received, kBytes, MSG_WAITALL) == kBytes);
      REQUIRE(memcmp(sent, received, kBytes) == 0);
    }
  }
  return nothing;
}

__attribute__((noinline)) static void transfer(void) {
  static char noise[kBytes / 8];
  struct iovec pieces[] = {{sent, 1000}, {sent + 1000, kBytes / 2}, {sent + 1000 + kBytes / 2, kBytes / 2 - 1000}};
  const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 3};
  REQUIRE(write(pipe_ends[1], sent, kBytes) == kBytes);
  REQUIRE(writev(pipe_ends[1], pieces, 3) == kBytes);
  REQUIRE(send(socket_ends[1], sent, kBytes, MSG_NOSIGNAL) == kBytes);
  REQUIRE(sendmsg(socket_ends[1], &message, 0) == kBytes);
  REQUIRE(getrandom(noise, sizeof noise, 0) == sizeof noise);
}

__attribute__((noinline)) static void time_out(int events) {
  const struct timespec briefly = {0, 1000};
  struct epoll_event event;
  sigset_t none;
  sigemptyset(&none);
  REQUIRE(epoll_wait(events, &event, 1, 1) == 0);
  for (int count = 0; count < 50; count++) {
    REQUIRE(sigtimedwait(&none, NULL, &briefly) < 0 && errno == EAGAIN);
    const int before = signals;
    raise(SIGPROF);
    REQUIRE(signals == before + 1);
  }
}

int main(int argc, char** argv) {
  pthread_t thread;
  const int events = epoll_create1(0);
  REQUIRE(argc == 2 && getrandom(sent, kBytes, 0) == kBytes && pipe(pipe_ends) == 0);
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
  signal(SIGPROF, count_signal);
  pthread_create(&thread, NULL, receive, NULL);
  while (access(argv[1], F_OK) != 0) transfer(), time_out(events);
  return 0;
}
