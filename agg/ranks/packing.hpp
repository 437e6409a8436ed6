// Bytes for what passes between processes of one build: aggregators' mail, and final reports. It is no stored format.
#pragma once

#include <string>
#include <vector>

#include "agg/mail.hpp"

namespace waitline {

std::string pack(const Mail& mail);
std::string pack(const std::vector<JobReport>& reports);
/// These throw if the bytes are cut short.
Mail unpack_mail(std::string_view bytes);
std::vector<JobReport> unpack_reports(std::string_view bytes);

}  // namespace waitline
