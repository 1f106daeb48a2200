#include "client/discovery_file.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>

#include "base/quote.hpp"
#include "base/replace_file.hpp"
#include "base/text_file.hpp"
#include "client/discovery_wire.hpp"

namespace kubeloop::detail {
namespace {

/// A hash, since a URL may hold a password, and fits in no file name.
std::string discovery_file_name(std::string_view server) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  const std::vector<unsigned char> bytes(server.begin(), server.end());
  SHA256(bytes.data(), bytes.size(), digest.data());
  std::string name;
  for (const unsigned char byte : digest) name += fmt::format("{:02x}", byte);
  return name + ".json";
}

}  // namespace

// A change of the format takes a new folder, so that releases can share a cache.
DiscoveryFile::DiscoveryFile(const std::filesystem::path& cache_directory, std::string_view server)
    : path_(cache_directory / "kubeloop" / "discovery-v1" / discovery_file_name(server)) {}

std::optional<DiscoveryFile::Content> DiscoveryFile::read() const {
  try {
    const Json document = parse_json(read_file(path_, std::size_t{64} << 20U));
    Content content{.saved = WallTime(Duration(document.at("saved").as_int64()))};
    for (ListedVersion& version : read_discovery_root(document)) {
      std::ranges::move(version.resources, std::back_inserter(content.resources));
    }
    if (content.resources.empty()) return std::nullopt;
    return content;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void DiscoveryFile::write(const Content& content) const {
  std::error_code error;
  std::filesystem::create_directories(path_.parent_path(), error);
  if (error) {
    throw Error("cannot make " + quote(path_.parent_path().string()) + ": " + error.message());
  }
  Json document = write_discovery_root(content.resources);
  document.as_object()["saved"] = content.saved.time_since_epoch().count();
  replace_file(path_, write_json(document));
}

void DiscoveryFile::remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace kubeloop::detail
