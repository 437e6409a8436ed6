// Which user holds the other end of a TCP connection.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <optional>

namespace waitline {

/// Of the socket at `from` that is connected to `to`. Nothing if it is closed, or not on this machine.
std::optional<uid_t> owner_of_socket(const sockaddr_storage& from, const sockaddr_storage& to);

}  // namespace waitline
