// The environment that makes a command's MPI processes load the probe and find the collector.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace waitline {

using Environment = std::map<std::string, std::string>;

Environment own_environment();
std::filesystem::path own_executable();
/// Slurm's name for this node, or else the host's.
std::string node_name();
/// The probe and the plug-ins lie there, at a fixed place relative to this executable.
std::filesystem::path own_libraries();
/// Throws std::runtime_error if it is missing.
std::filesystem::path find_probe();
void add_probe(Environment& environment, const std::string& socket_name);

}  // namespace waitline
