#include "chart/chart_folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <kubeloop/base/error.hpp>
#include <vector>

#include "base/quote.hpp"
#include "base/replace_file.hpp"
#include "base/split.hpp"
#include "base/text_file.hpp"
#include "shard/buckets.hpp"

namespace kubeloop::detail::chart {
namespace {

/// Helm loads no file of over 5 MiB.
constexpr std::size_t most_chart_file_bytes = std::size_t{64} << 20U;
constexpr std::string_view record_heading =
    "# The operator's `chart` command replaces these files only while they have these hashes.\n";

std::string chart_file_hash(std::string_view content) {
  return fmt::format("{:016x}", stored_hash(content));
}

bool is_on_disk(const std::filesystem::path& path) {
  return std::filesystem::exists(std::filesystem::symlink_status(path));
}

/// The hash of each path. A record may have come with a download, so none leads out of the folder.
std::map<std::string, std::string> recorded_hashes(std::string_view record) {
  std::map<std::string, std::string> hashes;
  for (const std::string_view line : split(record, '\n')) {
    const std::size_t space = line.find(' ');
    if (line.starts_with('#') || space == std::string_view::npos) continue;
    const std::filesystem::path path = line.substr(space + 1);
    if (!path.has_parent_path() || path.parent_path() == "templates") {
      hashes[path.string()] = line.substr(0, space);
    }
  }
  return hashes;
}

void put_chart_file(const std::filesystem::path& path, const std::string& content) {
  // Made in this way, it gets the mode that the user's umask gives.
  if (!is_on_disk(path) && !std::ofstream(path)) {
    throw Error("cannot create " + quote(path.string()));
  }
  replace_file(path, content);
}

}  // namespace

void write_chart_folder(const std::filesystem::path& folder, const ChartFiles& files) {
  if (folder.empty() || (is_on_disk(folder) && !std::filesystem::is_directory(folder))) {
    throw InvalidArgument("cannot write a chart to " + quote(folder.string()) +
                          ": it is no folder");
  }
  std::vector<std::string> in_the_way;
  // Empty for a file that is not there. No work is lost with such a one.
  const auto content_of = [&](const std::string& name) -> std::string {
    const std::filesystem::path path = folder / name;
    if (std::filesystem::is_regular_file(std::filesystem::symlink_status(path))) {
      return read_file(path, most_chart_file_bytes);
    }
    if (is_on_disk(path)) in_the_way.push_back(quote(name));
    return {};
  };
  const std::string old_record = content_of(chart_record);
  if (!old_record.empty() && !old_record.starts_with(record_heading)) {
    in_the_way.push_back(quote(chart_record));
  }
  std::map<std::string, std::string> hashes = recorded_hashes(old_record);
  for (const auto& [name, content] : files) hashes.try_emplace(name);
  for (const auto& [name, hash] : hashes) {
    const std::string found = content_of(name);
    const auto wanted = files.find(name);
    if (!found.empty() && chart_file_hash(found) != hash &&
        (wanted == files.end() || wanted->second != found)) {
      in_the_way.push_back(quote(name));
    }
  }
  if (!in_the_way.empty()) {
    throw InvalidArgument(fmt::format(
        "nothing was written, since {} holds files that this command did not write, or that were "
        "changed since: {}. Move them away, or give another folder.",
        quote(folder.string()), fmt::join(in_the_way, ", ")));
  }

  std::string record(record_heading);
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((folder / name).parent_path());
    put_chart_file(folder / name, content);
    record += chart_file_hash(content) + ' ' + name + '\n';
  }
  for (const auto& [name, hash] : hashes) {
    if (!files.contains(name)) std::filesystem::remove(folder / name);
  }
  put_chart_file(folder / chart_record, record);
}

}  // namespace kubeloop::detail::chart
