#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace waitline {

/// The C library has gettid() only from 2.30 on.
inline pid_t own_thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

}  // namespace waitline
