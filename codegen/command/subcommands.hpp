// Each function adds one subcommand, which runs as its callback and reports failure by throwing.
#pragma once

#include <CLI/CLI.hpp>

namespace kubeloop::command {

void add_convert(CLI::App& app);
void add_fake_server(CLI::App& app);
void add_generate(CLI::App& app);
void add_image(CLI::App& app);
void add_new(CLI::App& app);

}  // namespace kubeloop::command
