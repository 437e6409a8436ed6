// Call paths form a tree. A site is one node of it: a function, and the place in its parent that called it.
#pragma once

#include <cstdint>
#include <string>

#include "core/hash.hpp"
#include "core/ids.hpp"

namespace waitline {

enum class SiteKind : std::uint8_t {
  kFunction,
  kMpiCall,
  kRegion,   // marked by the user, or recorded in an archive
  kStretch,  // the time between two calls, in a program that nobody instrumented
  kLine,     // where a stack sample found its innermost function; it has no name
};
inline constexpr SiteKind kLastSiteKind = SiteKind::kLine;

/// Stands in a call path for the frames that a cut stack lacks.
inline constexpr const char* kUnknownCallers = "(unknown callers)";

/// Begins the name of what stands in a call path for a whole command, or for the program that the path lies in.
inline constexpr const char* kCommandMark = "$ ";
/// Stands for the frames of code that is in no file, such as a just-in-time compiler's.
inline constexpr const char* kGeneratedCode = "(code made at run time)";

/// Where a program has no symbols, a function is called by its file and its offset there.
inline bool is_nameless(std::string_view function) { return function.find("+0x") != std::string_view::npos; }

/// Walks up from a site end here, since a collector could send a circle.
inline constexpr std::size_t kMaxSiteDepth = 512;

struct Site {
  SiteId id = kNoSite;
  SiteId parent = kNoSite;
  std::string name;
  std::string file;  // a source file; without debug information, a library and offset; in an archive, empty
  std::uint32_t line = 0;
  SiteKind kind = SiteKind::kFunction;

  static SiteId id_of(SiteId parent, std::string_view name, std::string_view file, std::uint32_t line, SiteKind kind) {
    return SiteId{combine(combine(combine(combine(raw(parent), name), file), line), raw(kind))};
  }

  static Site make(SiteId parent, std::string name, std::string file, std::uint32_t line, SiteKind kind) {
    const SiteId id = id_of(parent, name, file, line, kind);
    return {id, parent, std::move(name), std::move(file), line, kind};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(id, parent, name, file, line, kind);
  }
};

/// A place in a function. Without debug information, `file` is the library and offset, and `line` is 0.
struct CodePlace {
  std::string function;
  std::string file;
  std::uint32_t line = 0;

  bool operator==(const CodePlace&) const = default;

  /// "solver.c:12", or the library and offset.
  [[nodiscard]] std::string location() const;
  /// "solve (solver.c:12)", or as much of that as is known.
  [[nodiscard]] std::string text() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(function, file, line);
  }
};

/// A stretch is named by its ends: "between MPI_Send at a.c:3 and MPI_Recv at a.c:9", or "after MPI_Send at a.c:3".
std::string stretch_name(const CodePlace& from, const CodePlace* to);

}  // namespace waitline
