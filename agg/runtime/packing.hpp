// Bytes for aggregators' mail, news and final reports. They pass between processes of one build, and are never stored.
#pragma once

#include "agg/cluster/mail.hpp"

namespace waitline {

std::string pack(const Mail& mail);
std::string pack(const std::vector<JobReport>& reports);
std::string pack(const std::vector<News>& news);

/// These throw if the bytes are cut short.
Mail unpack_mail(std::string_view bytes);
std::vector<JobReport> unpack_reports(std::string_view bytes);
std::vector<News> unpack_news(std::string_view bytes);

}  // namespace waitline
