#pragma once

#include <CLI/CLI.hpp>

#include "command/command_line.hpp"

namespace kubeloop::detail {

class FlagParser : public CLI::App {
 public:
  using App::App;

  struct Typed {
    const CLI::Option* option = nullptr;
    OwnFlag flag{};
    /// What its variable holds. Null if a chart's values could not say that.
    std::function<Json()> current{};
  };

  /// Those that `Flags` has added, and that a chart's values can set.
  std::vector<Typed> typed;
};

}  // namespace kubeloop::detail
