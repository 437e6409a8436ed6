// Bytes for what passes between processes of one build: aggregators' mail, and final reports. It is no stored format.
#pragma once

#include <string>
#include <vector>

#include "agg/mail.hpp"

namespace waitline {

std::string pack(const Mail& mail);
std::string pack(const std::vector<JobReport>& reports);
/// These throw if the bytes are cut short.
std::string pack(const std::vector<News>& news);
std::vector<News> unpack_news(std::string_view bytes);
Mail unpack_mail(std::string_view bytes);
std::vector<JobReport> unpack_reports(std::string_view bytes);

}  // namespace waitline
