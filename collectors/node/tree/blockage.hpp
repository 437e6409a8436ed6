// What a thread sleeps on, as far as its system call tells.
#pragma once

#include "collectors/node/sampling/sleeper.hpp"
#include "collectors/node/tree/thread_sight.hpp"

namespace waitline {

Blockage blockage_of(const Sleeper& sleeper, pid_t thread);
/// It changes while a waiter sleeps on.
pid_t owner_of(std::uint64_t mutex, pid_t thread);

/// The inodes of the pipes that a process has open, in order.
std::vector<std::uint64_t> pipes_of(pid_t process);
/// The inode of its standard input if that is a pipe, or else 0.
std::uint64_t input_pipe_of(pid_t process);

}  // namespace waitline
