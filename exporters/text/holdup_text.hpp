// The words for findings among the threads and processes of a job without MPI.
#pragma once

#include "core/finding.hpp"

namespace waitline {

/// The others have the words of their reason, as in a job with MPI.
bool has_holdup_words(const Finding& finding);

/// `amount` is the lost time, and `code` begins with "in".
std::string holdup_summary(const Finding& finding, const std::string& amount, const std::string& code, bool past);
std::string holdup_advice(const Finding& finding);
std::string holdup_saving(const Finding& finding, const std::string& if_spread, const std::string& if_removed);

}  // namespace waitline
