// Tells a user's own Python code from libraries', by the name of its file.
#pragma once

#include <string_view>

#include "core/site.hpp"

namespace waitline {

/// A notebook's cell has this and its execution count in place of a file.
inline constexpr std::string_view kCellFile = "cell ";

/// cloudpickle puts this in place of the file of what it sends to workers: a function of the main script's or a cell's.
inline constexpr std::string_view kPickledFile = "<dynamic-code>";

constexpr bool is_users_python(std::string_view file) {
  for (const std::string_view library : {"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"}) {
    if (file.find(library) != std::string_view::npos) return false;
  }
  // A script may have no ending. C++'s own headers have none either, nor has a place in a program without lines.
  const std::string_view name = file.substr(file.rfind('/') + 1);
  // Snakemake runs a translation of its file, whose lines are not the user's.
  const bool is_bare_script =
      !name.empty() && name != "Snakefile" && name.find_first_of(".<") == std::string_view::npos &&
      name.find("+0x") == std::string_view::npos && file.find("/include/") == std::string_view::npos;
  return file.ends_with(".py") || is_bare_script || file == "<stdin>" || file == kPickledFile;
}

/// Of a user's or a library's.
constexpr bool is_python(std::string_view file) {
  return file.ends_with(".py") || file.starts_with('<') || is_users_python(file);
}

/// Of a call that a library without lines has made, the user's Python says more. `find` returns a site or null.
template <class Find>
const Site* python_above(const Site* call, Find find) {
  const Site* site = call->kind == SiteKind::kMpiCall && call->line == 0 ? call : nullptr;
  for (std::size_t depth = 0; site != nullptr && !is_users_python(site->file); ++depth)
    site = depth < kMaxSiteDepth ? find(site->parent) : nullptr;
  return site != nullptr ? site : call;
}

/// The probe puts a function of such a name above the calls of which mpi4py makes one of its own.
constexpr bool is_compound_call(std::string_view function) { return function.starts_with("comm."); }

}  // namespace waitline
