#include <fmt/core.h>

#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/client/api_error.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/client/discovery.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/manifest.hpp>

#include "../schema_generator/generation.hpp"
#include "../schema_generator/kinds.hpp"
#include "base/quote.hpp"
#include "base/text_file.hpp"
#include "subcommands.hpp"

namespace kubeloop::command {
namespace {

using codegen::SchemaFile;

struct GenerateArguments {
  std::vector<std::string> files{};
  std::vector<std::string> groups{};
  std::string out{};
  std::string kubeconfig{};
  std::string context{};
};

class ClusterSchemas {
 public:
  explicit ClusterSchemas(const ClusterConfig& config) : client_(thread_.loop(), config) {}

  /// `wanted` is a group, or one version of it.
  void add(const std::string& wanted, std::vector<SchemaFile>& inputs) {
    const std::size_t before = inputs.size();
    for (const std::string& api_version : thread_.run(discovery_.openapi_versions())) {
      const std::string full = group_of(api_version).empty() ? "core/" + api_version : api_version;
      if (full != wanted && group_of(full) != wanted) continue;
      if (const auto document = thread_.run(discovery_.openapi(api_version))) {
        add_version(api_version, document->json(), wanted == full, inputs);
      }
    }
    if (inputs.size() > before) return;
    throw Error(fmt::format(
        "the cluster describes no kind in {}. `kubectl api-versions` lists what it serves; alpha "
        "and beta versions need the server's --runtime-config",
        detail::quote(wanted)));
  }

 private:
  void add_version(const std::string& api_version, const Json& document, bool alone,
                   std::vector<SchemaFile>& inputs) {
    const std::string name = "the cluster's " + detail::printable(api_version);
    std::vector<SchemaFile> crds;
    for (const codegen::KindSource& kind : codegen::kinds_in(document)) {
      // A CRD would bring its other versions along.
      const Ref<DynamicObject> crd = alone ? nullptr : find_crd(kind.resource);
      if (crd == nullptr) {
        inputs.emplace_back(name, write_pretty_json(document));
        return;
      }
      crds.emplace_back(name, write_pretty_json(to_json(*crd)));
    }
    std::ranges::move(crds, std::back_inserter(inputs));
  }

  /// A CRD says more than the document made from it, but not everyone may read CRDs.
  Ref<DynamicObject> find_crd(const ApiResource& resource) {
    const auto crds =
        client_.dynamic(resource_of<api::apiextensions::v1::CustomResourceDefinition>());
    try {
      return thread_.run(crds.find(resource.qualified_plural()));
    } catch (const ApiError& error) {
      if (error.is_forbidden()) return nullptr;
      throw;
    }
  }

  LoopThread thread_;
  Client client_;
  Discovery discovery_{client_};
};

void run_generate(const GenerateArguments& arguments) {
  if (arguments.files.empty() && arguments.groups.empty()) {
    throw CLI::RequiredError("FILE or --from-cluster");
  }
  if (arguments.out.empty()) throw CLI::ValidationError("--out", "the folder's name is empty");
  std::vector<SchemaFile> inputs;
  for (const std::string& file : arguments.files) {
    if (file == "-") {
      inputs.emplace_back("standard input",
                          detail::read_stream(stdin, "standard input", max_manifest_bytes));
    } else {
      inputs.emplace_back(detail::printable(file), detail::read_file(file, max_manifest_bytes));
    }
  }
  if (!arguments.groups.empty()) {
    ClusterSchemas cluster(
        load_config({.kubeconfig = arguments.kubeconfig, .context = arguments.context}));
    for (const std::string& group : arguments.groups) cluster.add(group, inputs);
  }
  const codegen::GeneratedFiles files = codegen::generate_files(inputs);
  codegen::write_generated_files(files, arguments.out);
  for (const auto& [name, content] : files) {
    fmt::print("{}\n", detail::printable((std::filesystem::path(arguments.out) / name).string()));
  }
}

}  // namespace

void add_generate(CLI::App& app) {
  const auto arguments = std::make_shared<GenerateArguments>();
  CLI::App& command =
      *app.add_subcommand("generate", "Write C++ types for CRDs or OpenAPI v3 documents");
  command.add_option("FILE", arguments->files, "In YAML or JSON; - is standard input");
  command.add_option("--out", arguments->out, "The folder for the headers and sources")
      ->type_name("DIR")
      ->required();
  auto* cluster = command
                      .add_option("--from-cluster", arguments->groups,
                                  "Ask a server for a group, or for GROUP/VERSION; may be repeated")
                      ->type_name("GROUP")
                      ->allow_extra_args(false);
  command
      .add_option("--kubeconfig", arguments->kubeconfig, "Instead of KUBECONFIG or ~/.kube/config")
      ->needs(cluster);
  command.add_option("--context", arguments->context, "Instead of the current context")
      ->needs(cluster);
  command.callback([arguments] { run_generate(*arguments); });
}

}  // namespace kubeloop::command
