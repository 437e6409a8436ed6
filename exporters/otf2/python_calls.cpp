#include "exporters/otf2/python_calls.hpp"

#include <array>
#include <sstream>
#include <vector>

#include "core/site.hpp"
#include "exporters/otf2/archive_writer.hpp"

namespace waitline {

void write_python_calls(std::istream& input, const std::filesystem::path& folder, const std::string& node) {
  std::vector<CodePlace> functions;
  for (std::string line; std::getline(input, line) && !line.empty();) {
    CodePlace& function = functions.emplace_back();
    std::istringstream fields(line);
    std::getline(std::getline((fields >> function.line).ignore(), function.function, '\t'), function.file);
  }
  ArchiveWriter archive(folder);
  OTF2_EvtWriter* events = archive.open_location(0);
  std::uint64_t last_time = 0;
  for (std::array<std::uint64_t, 2> pair{}; input.read(reinterpret_cast<char*>(pair.data()), sizeof pair);) {
    if (pair[1] / 2 >= functions.size()) throw std::runtime_error("a call names a function that is not listed");
    last_time = std::max(last_time, pair[0]);
    archive.check(
        (pair[1] % 2 == 0 ? OTF2_EvtWriter_Enter : OTF2_EvtWriter_Leave)(events, nullptr, last_time, pair[1] / 2));
  }
  const std::uint64_t count = archive.close_location(0);

  OTF2_GlobalDefWriter* out = archive.begin_definitions(0, last_time);
  for (std::uint32_t region = 0; region < functions.size(); ++region) {
    const auto& [function, file, line] = functions[region];
    const OTF2_StringRef name = archive.string(function);
    const OTF2_StringRef nothing = archive.string("");
    archive.check(OTF2_GlobalDefWriter_WriteRegion(out, region, name, name, nothing, OTF2_REGION_ROLE_FUNCTION,
                                                   OTF2_PARADIGM_USER, OTF2_REGION_FLAG_NONE, archive.string(file),
                                                   line, 0));
  }
  archive.check(OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, archive.string(node), archive.string("node"),
                                                         OTF2_UNDEFINED_SYSTEM_TREE_NODE));
  archive.check(OTF2_GlobalDefWriter_WriteLocationGroup(
      out, 0, archive.string("Kernel"), OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, OTF2_UNDEFINED_LOCATION_GROUP));
  archive.check(OTF2_GlobalDefWriter_WriteLocation(out, 0, archive.string("Master thread"),
                                                   OTF2_LOCATION_TYPE_CPU_THREAD, count, 0));
  archive.finish();
}

}  // namespace waitline
