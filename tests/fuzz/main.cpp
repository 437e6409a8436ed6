// libFuzzer's entry. The arguments begin with the target's name and a folder for its inputs.
#include <filesystem>
#include <fstream>

#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                   int (*callback)(const std::uint8_t* data, std::size_t size));

int main(int argc, char** argv) {
  using namespace waitline::test;
  if (argc < 3) return 2;
  const std::string name = argv[1];
  static const auto target = kFuzzTargets.at(name);
  const std::map<std::string, std::string (*)(int)> seeds{{"frames", seed_of_frames},
                                                          {"rings", seed_of_rings},
                                                          {"checkpoints", seed_of_checkpoints},
                                                          {"reports", seed_of_reports},
                                                          {"index", seed_of_index}};
  for (int seed = 0; seed < 8 && seeds.contains(name) && std::filesystem::is_directory(argv[2]); ++seed)
    std::ofstream(std::filesystem::path(argv[2]) / ("seed-" + std::to_string(seed)), std::ios::binary)
        << seeds.at(name)(seed);
  --argc;
  ++argv;
  return LLVMFuzzerRunDriver(&argc, &argv, [](const std::uint8_t* data, std::size_t size) {
    target({reinterpret_cast<const char*>(data), size});
    return 0;
  });
}
