// Two runs side by side: did the change help? Times are seconds.
#pragma once

#include "exporters/diff/digest.hpp"

namespace waitline {

struct Comparison {
  /// Both must outlive it.
  Comparison(const Digest& earlier, const Digest& later);

  /// One of the two may be null.
  struct Findings {
    const Digest::Finding* before = nullptr;
    const Digest::Finding* after = nullptr;

    /// went, came, shrank, grew or stayed.
    [[nodiscard]] std::string_view change() const;
    double share_before = 0;  // of the job's time
    double share_after = 0;
  };

  struct Function {
    std::string name;
    Digest::Code before;
    Digest::Code after;

    /// The larger of the two differences; below 0 if it takes less time now.
    [[nodiscard]] double change() const;
  };

  const Digest& before;
  const Digest& after;
  std::vector<Findings> findings;
  std::vector<Function> functions;  // the largest changes first
  std::vector<std::string> mended;  // the functions of the findings that went or shrank
  /// The first of those, with the times of them all. The real saving is held against it.
  std::optional<Digest::Finding> foreseen;
  std::vector<std::string> notes;
};

std::string comparison_text(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);
/// That, and the two reports, for the page.
std::string comparison_view(const Comparison& comparison);

}  // namespace waitline
