// Turns the Kubernetes API model into C++ during the build.
#include <fstream>
#include <iostream>
#include <span>
#include <stdexcept>

#include "emit.hpp"

namespace {

constexpr std::string_view usage =
    "usage: api-generator MODEL OUTPUT header PACKAGE | tables PACKAGE... | registry | clientset";

void generate(std::span<const std::string> arguments) {
  namespace codegen = kubeloop::codegen;
  if (arguments.size() < 3) throw std::runtime_error(std::string(usage));
  std::ifstream input(arguments[0]);
  if (!input) throw std::runtime_error("cannot read " + arguments[0]);
  const codegen::Model model = codegen::read_model(input);

  std::ofstream out(arguments[1]);
  out << "// Generated from the API of Kubernetes " << model.release << ". Do not edit.\n";
  const std::string& what = arguments[2];
  if (what == "header" && arguments.size() == 4) {
    codegen::emit_header(out, model, arguments[3]);
  } else if (what == "tables") {
    for (const std::string& package : arguments.subspan(3)) emit_tables(out, model, package);
  } else if (what == "registry") {
    codegen::emit_registry(out, model);
  } else if (what == "clientset") {
    codegen::emit_clientset(out, model);
  } else {
    throw std::runtime_error(std::string(usage));
  }
  if (!out.flush()) throw std::runtime_error("cannot write " + arguments[1]);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    generate(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "api-generator: " << error.what() << '\n';
    return 1;
  }
}
