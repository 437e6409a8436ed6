#include "collectors/node/symbols/python_stack.hpp"

#include <algorithm>
#include <filesystem>

#include "core/python_files.hpp"

namespace waitline {
namespace {

bool is_users(const CodePlace& frame) { return is_users_python(frame.file); }
bool is_of_importer(const CodePlace& frame) { return frame.file.starts_with("<frozen importlib"); }

std::string module_in(std::filesystem::path file) {
  constexpr std::string_view kFrozen = "<frozen ";
  if (const std::string& frozen = file.native(); frozen.starts_with(kFrozen))
    return frozen.substr(kFrozen.size(), frozen.size() - kFrozen.size() - 1);
  file = file.stem() == "__init__" ? file.parent_path() : file.replace_extension();
  std::string name = file;
  const std::size_t packages = name.rfind("-packages/");
  if (packages == std::string::npos) return file.filename();
  name.erase(0, name.find('/', packages) + 1);
  std::ranges::replace(name, '/', '.');
  return name;
}

}  // namespace

void tidy_python_stack(std::vector<CodePlace>& stack) {
  auto outermost = std::find_if(stack.rbegin(), stack.rend(),
                                [](const CodePlace& frame) { return frame.file.starts_with(kCellFile); });
  if (outermost == stack.rend()) outermost = std::find_if(stack.rbegin(), stack.rend(), is_users);
  if (outermost != stack.rend()) stack.erase(outermost.base(), stack.end());
  const auto importer =
      std::find_if(std::reverse_iterator(std::ranges::find_if(stack, is_users)), stack.rend(), is_of_importer);
  if (importer != stack.rend()) {
    const auto body =
        std::find_if(importer, stack.rend(), [](const CodePlace& frame) { return frame.function == "<module>"; });
    *importer = {body == stack.rend() ? "import" : "import " + module_in(body->file)};
    stack.erase(stack.begin(), std::prev(importer.base()));
  }
  std::erase_if(stack, is_of_importer);
}

}  // namespace waitline
