#include <filesystem>

#include "os/whole_file.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/catch.hpp"

namespace waitline::test {
namespace {

TEST_CASE("the inputs with which fuzzing has found faults do no harm", "[fuzz]") {
  for (const std::filesystem::directory_entry& file : std::filesystem::directory_iterator(WAITLINE_FUZZ_INPUTS)) {
    const std::string name = file.path().filename();
    CAPTURE(name);
    CHECK_NOTHROW(kFuzzTargets.at(name.substr(0, name.find('-')))(read_file(file)));
  }
}

}  // namespace
}  // namespace waitline::test
