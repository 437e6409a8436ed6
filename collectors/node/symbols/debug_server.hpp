// Fetches debug files from the servers that the user has named in DEBUGINFOD_URLS.
#pragma once

#include <span>

#include "os/file_descriptor.hpp"

namespace waitline {

/// Nothing without that variable or the system's libdebuginfod. A slow download goes on for the library's cache, and
/// the next run.
FileDescriptor fetch_debug_file(std::span<const unsigned char> build);

}  // namespace waitline
