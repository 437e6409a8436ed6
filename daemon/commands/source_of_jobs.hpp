// Where a command finds jobs: at a running Waitline, or in a state folder.
#pragma once

#include "daemon/settings.hpp"

namespace waitline {

/// The body of the answer to a GET. Throws std::runtime_error, with the cause.
std::string ask_about_jobs(const JobSource& source, const std::string& path);

}  // namespace waitline
