// The manual page and the shell's completion, made from the commands' own help so that they cannot disagree.
#pragma once

#include <CLI/CLI.hpp>

namespace waitline {

std::string manual_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);

}  // namespace waitline
