// Reads and writes files in one piece. Everything throws std::system_error, with the file's name and the cause.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "os/file_descriptor.hpp"

namespace waitline {

[[noreturn]] void fail_on_file(const std::string& verb, const std::filesystem::path& file, int error);

std::string read_file(const std::filesystem::path& file);
/// Refuses a file that anyone may read.
std::string read_secret(const std::filesystem::path& file);

/// What a service keeps of users' jobs is for itself and its group.
inline constexpr mode_t kServiceFolderMode = 0750;
inline constexpr mode_t kServiceFileMode = 0640;

/// With those above it. It must be writable.
void make_folder(const std::filesystem::path& folder, mode_t mode);

/// Returns false, with errno set.
bool write_all(const FileDescriptor& file, std::string_view bytes);
/// Refuses a file that exists.
void create_file(const std::filesystem::path& file, std::string_view bytes, mode_t mode);

enum class Flush : bool { kLater, kToDisk };
/// In one step, so that neither a reader nor a crash ever finds a part of it.
void replace_file(const std::filesystem::path& file, std::string_view bytes, Flush flush, mode_t mode = 0666);

}  // namespace waitline
