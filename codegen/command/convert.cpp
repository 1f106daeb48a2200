#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <kubeloop/object/manifest.hpp>
#include <map>
#include <memory>
#include <system_error>

#include "base/quote.hpp"
#include "base/text_file.hpp"
#include "conversion.hpp"
#include "subcommands.hpp"

namespace kubeloop::command {
namespace {

struct ConvertArguments {
  std::string file{};
  std::string to{};
  bool drop_unknown{};
};

std::map<std::string, Encoding> encodings_by_name() {
  return {{"json", Encoding::json}, {"yaml", Encoding::yaml}, {"protobuf", Encoding::protobuf}};
}

void write_converted(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void run_convert(const ConvertArguments& arguments) {
  const ConversionOptions options{.to = encodings_by_name().at(arguments.to),
                                  .drop_unknown = arguments.drop_unknown};
  if (options.to == Encoding::protobuf && ::isatty(STDOUT_FILENO) != 0) {
    throw Error("protobuf is binary: send the output to a file or a pipe");
  }
  const bool piped = arguments.file == "-";
  const std::string name = piped ? "standard input" : detail::quote(arguments.file);
  const std::string input = piped ? detail::read_stream(stdin, name, max_manifest_bytes)
                                  : detail::read_file(arguments.file, max_manifest_bytes);
  Conversion conversion;
  try {
    conversion = convert(input, options);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot convert {}: {}", name, error.what()));
  }
  for (const auto& dropped : conversion.dropped) {
    fmt::print(stderr, "kubeloop: dropped from {}\n", dropped);
  }
  write_converted(conversion.output);
}

}  // namespace

void add_convert(CLI::App& app) {
  const auto arguments = std::make_shared<ConvertArguments>();
  CLI::App& command =
      *app.add_subcommand("convert", "Convert Kubernetes objects between JSON, YAML and protobuf");
  command.add_option("FILE", arguments->file, "In any of the three; - is standard input")
      ->required();
  command.add_option("--to", arguments->to, "What to write to standard output")
      ->required()
      ->check(CLI::IsMember(encodings_by_name()));
  command.add_flag("--drop-unknown", arguments->drop_unknown,
                   "Leave out unknown fields that the output cannot carry, instead of failing");
  command.callback([arguments] { run_convert(*arguments); });
}

}  // namespace kubeloop::command
