// The words for the findings of Python's pools and threads.
#pragma once

#include "core/finding.hpp"

namespace waitline {

/// `amount` is the time or share that is lost, and `code` the cause, as in "in fit (a.py:8)".
std::string pool_summary(const Finding& finding, const std::string& amount, const std::string& code, bool past);
std::string pool_advice(const Finding& finding);

}  // namespace waitline
