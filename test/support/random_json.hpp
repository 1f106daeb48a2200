#pragma once

#include <cstdint>
#include <kubeloop/object/json.hpp>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace kubeloop::test {

/// Seeded JSON values, whose keys and strings are joined from up to `most_pieces` of `pieces`.
class RandomJson {
 public:
  RandomJson(std::uint32_t seed, std::vector<std::string> pieces, std::size_t most_pieces)
      : random_(seed), pieces_(std::move(pieces)), most_pieces_(most_pieces) {}

  std::string text() {
    std::string joined;
    for (auto count = below(most_pieces_ + 1); count > 0; --count) {
      joined += pieces_[below(pieces_.size())];
    }
    return joined;
  }

  Json value(int depth) {
    switch (below(depth > 0 ? 12 : 6)) {
      case 0:
        return nullptr;
      case 1:
        return below(2) == 0;
      case 2:
        return (static_cast<double>(below(9)) - 4.5) / 7;
      case 3:
        return static_cast<std::int64_t>(below(3)) - 1;
      case 4:
      case 5:
        return boost::json::string{text()};
      case 6:
      case 7: {
        JsonArray array;
        for (auto count = below(5); count > 0; --count) array.push_back(value(depth - 1));
        return array;
      }
      default:
        return object(depth);
    }
  }

  Json object(int depth) {
    JsonObject members;
    for (auto count = below(5); count > 0; --count) {
      const auto key = text();
      members[key] = value(depth - 1);
    }
    return members;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::mt19937 random_;
  std::vector<std::string> pieces_;
  std::size_t most_pieces_;
};

/// Values whose strings are made of all that has a meaning in YAML.
inline RandomJson awkward_yaml_values() {
  return {5,
          {"a",
           "b c",
           " ",
           "\n",
           "\n",
           "\t",
           "\r",
           ":",
           "#",
           "-",
           "---",
           "...",
           "?",
           "'",
           "\"",
           "\\",
           "|",
           ">",
           "[",
           "}",
           ",",
           "&",
           "*",
           "!",
           "%",
           "<<",
           "0",
           "1",
           ".",
           "e",
           "_",
           "no",
           "~",
           "\u00e9",
           "\u00a0",
           "\xC2\x85",
           "\u2028",
           "\uFEFF",
           "\U0001F600",
           "\x7F",
           std::string(1, '\0'),
           std::string(1100, 'k')},
          4};
}

}  // namespace kubeloop::test
