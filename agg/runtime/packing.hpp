// Bytes for aggregators' mail and final reports, which pass between processes of one build; and for checkpoints.
//
// A checkpoint is a stored format. A change to any serialize() that it reaches needs a new kCheckpointVersion, and a
// way to read the old one: tests/formats/ has a sample.
#pragma once

#include <string>
#include <vector>

#include "agg/cluster/aggregator.hpp"

namespace waitline {

std::string pack(const Mail& mail);
std::string pack(const std::vector<JobReport>& reports);
std::string pack(const std::vector<News>& news);

/// One aggregator's part of a checkpoint.
struct SavedPart {
  JobRecords jobs;  // only aggregator 0 has any
  SavedShards shards;
};
std::string pack_part(const JobRecords& jobs, Aggregator& aggregator);

/// These throw if the bytes are cut short.
SavedPart unpack_part(std::string_view bytes);
std::vector<News> unpack_news(std::string_view bytes);
Mail unpack_mail(std::string_view bytes);
std::vector<JobReport> unpack_reports(std::string_view bytes);

}  // namespace waitline
