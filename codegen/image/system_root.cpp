#include "system_root.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <kubeloop/base/error.hpp>

#include "base/quote.hpp"
#include "base/text_file.hpp"

namespace kubeloop::image {

namespace fs = std::filesystem;

SystemRoot::SystemRoot(const fs::path& folder) {
  std::error_code error;
  folder_ = fs::canonical(folder, error);
  if (error || !fs::is_directory(folder_)) {
    throw Error("the sysroot " + detail::quote(folder.string()) + " is not a folder");
  }
}

fs::path SystemRoot::at(const fs::path& path) const { return folder_ / path.relative_path(); }

bool SystemRoot::holds(const fs::path& path) const {
  return std::ranges::mismatch(folder_, path).in1 == folder_.end();
}

std::optional<fs::path> SystemRoot::resolve(const fs::path& path) const {
  std::error_code error;
  if (!holds(path)) {
    const fs::path resolved = fs::canonical(path, error);
    return error ? std::nullopt : std::optional(resolved);
  }
  std::deque<fs::path> steps(std::ranges::mismatch(folder_, path).in2, path.end());
  fs::path place = folder_;
  for (int links_left = 40; !steps.empty();) {
    const fs::path step = steps.front();
    steps.pop_front();
    if (step == "/") {
      place = folder_;
    } else if (step == "..") {
      if (place != folder_) place = place.parent_path();
    } else if (!step.empty() && step != ".") {
      const fs::file_status status = fs::symlink_status(place / step, error);
      if (error) return std::nullopt;
      if (!fs::is_symlink(status)) {
        place /= step;
        continue;
      }
      if (--links_left < 0) return std::nullopt;
      fs::path target = fs::read_symlink(place / step);
      // Those who make a sysroot for a compiler often put its own path before absolute links.
      if (holds(target)) target = "/" / target.lexically_relative(folder_);
      steps.insert(steps.begin(), target.begin(), target.end());
    }
  }
  return place;
}

std::optional<fs::path> SystemRoot::file(const fs::path& path) const {
  const auto resolved = resolve(path);
  return resolved && fs::is_regular_file(*resolved) ? resolved : std::nullopt;
}

std::optional<std::string> SystemRoot::read(const fs::path& path) const {
  const auto found = file(path);
  if (!found) return std::nullopt;
  return detail::read_file(*found, largest_file);
}

std::vector<fs::path> SystemRoot::list(const fs::path& folder, const std::string& pattern) const {
  std::vector<fs::path> entries;
  const auto resolved = resolve(folder);
  if (!resolved || !fs::is_directory(*resolved)) return entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(*resolved)) {
    if (::fnmatch(pattern.c_str(), entry.path().filename().c_str(), FNM_PERIOD) == 0) {
      entries.push_back(entry.path());
    }
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace kubeloop::image
