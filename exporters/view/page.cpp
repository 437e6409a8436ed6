#include "exporters/view/page.hpp"

#include <fmt/core.h>

#include <random>

#include "exporters/view/view_files.hpp"

namespace waitline {
namespace {

constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src 'self'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Waitline</title>
<link rel="icon" href="data:,">
<style nonce="{0}">{1}{5}</style>
<body class="waitline waitline-page">
<noscript>This page needs JavaScript. The same is at /top as text.</noscript>
<script type="application/json" id="saved">{2}</script>
<script type="module" nonce="{0}">{3}{4}</script>
</html>
)";

}  // namespace

std::string saved_page(std::string_view json) {
  // No name in the data may end its element.
  std::string data;
  for (const char letter : json) data += letter == '<' ? "\\u003c" : std::string(1, letter);
  std::random_device device;
  const std::string nonce = fmt::format("{:08x}{:08x}{:08x}", device(), device(), device());
  return fmt::format(kPage, nonce, kViewStyle, data, kViewScript, kPageScript, kPageStyle);
}

std::string live_page() { return saved_page("null"); }

}  // namespace waitline
