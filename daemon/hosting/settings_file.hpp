// Settings as bytes, for a child process of the same executable.
#pragma once

#include "daemon/settings.hpp"

namespace waitline {

std::string pack_settings(const Settings& settings);
Settings unpack_settings(const std::string& bytes);

}  // namespace waitline
