#include "image_archive.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <kubeloop/object/json.hpp>
#include <utility>

#include "base/ascii.hpp"
#include "tar.hpp"

namespace kubeloop::image {
namespace {

constexpr const char* manifest_type = "application/vnd.oci.image.manifest.v1+json";

std::string digest_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data()) ==
      nullptr) {
    throw Error("OpenSSL cannot compute SHA-256");
  }
  return fmt::format("sha256:{:02x}", fmt::join(digest, ""));
}

std::string path_of(const JsonObject& descriptor) {
  std::string path = "blobs/" + std::string(descriptor.at("digest").as_string());
  std::ranges::replace(path, ':', '/');
  return path;
}

/// Gives its descriptor.
JsonObject add_blob(FileTree& layout, const char* media_type, std::string bytes) {
  JsonObject descriptor{
      {"mediaType", media_type}, {"digest", digest_of(bytes)}, {"size", bytes.size()}};
  layout.add_file(path_of(descriptor), std::move(bytes));
  return descriptor;
}

/// With the registry and the tag that Docker implies. containerd stores a name as it is given, and
/// looks for it in full.
std::string full_name(std::string name) {
  if (name.find(':', name.rfind('/') + 1) == std::string::npos) name += ":latest";
  const std::string first = name.substr(0, name.find('/'));
  const bool has_registry =
      first != name && (first.find_first_of(".:") != std::string::npos || first == "localhost" ||
                        first != detail::to_lower(first));
  if (has_registry && first != "docker.io" && first != "index.docker.io") return name;
  if (has_registry) name.erase(0, first.size() + 1);
  return (name.find('/') == std::string::npos ? "docker.io/library/" : "docker.io/") + name;
}

JsonObject how_to_run(const Contents& contents, const Description& description) {
  JsonObject settings;
  settings["User"] = fmt::format("{0}:{0}", user_id);
  settings["Env"] = JsonArray{"PATH=/usr/local/bin:/usr/bin:/bin",
                              fmt::format("SSL_CERT_FILE={}", certificates_path)};
  settings["Entrypoint"].emplace_array().emplace_back(contents.entrypoint.string());
  settings["WorkingDir"] = "/";
  JsonObject labels;
  for (const auto& [key, value] : description.labels) labels[key] = value;
  if (!labels.empty()) settings["Labels"] = labels;
  return settings;
}

}  // namespace

ImageArchive archive_of(Contents contents, const Description& description) {
  FileTree layout;
  JsonArray layers;
  JsonArray layer_paths;
  JsonArray diff_ids;
  JsonArray history;
  const auto add_layer = [&](const FileTree& files, const char* comment) {
    const std::string tar = tar_of(files);
    const JsonObject layer =
        add_blob(layout, "application/vnd.oci.image.layer.v1.tar+gzip", gzip_of(tar));
    layers.emplace_back(layer);
    layer_paths.emplace_back(path_of(layer));
    diff_ids.emplace_back(digest_of(tar));
    history.emplace_back(JsonObject{
        {"created", description.created}, {"created_by", "kubeloop image"}, {"comment", comment}});
  };
  // Releases of a program share the first layer, which a registry or a node then has already.
  const FileTree program = contents.files.split_off(contents.entrypoint);
  add_layer(contents.files, "libraries and data");
  add_layer(program, "the program");

  const JsonObject configuration{{"created", description.created},
                                 {"architecture", contents.architecture},
                                 {"os", "linux"},
                                 {"config", how_to_run(contents, description)},
                                 {"rootfs", JsonObject{{"type", "layers"}, {"diff_ids", diff_ids}}},
                                 {"history", history}};
  const JsonObject config =
      add_blob(layout, "application/vnd.oci.image.config.v1+json", write_json(configuration));
  const JsonObject manifest{
      {"schemaVersion", 2}, {"mediaType", manifest_type}, {"config", config}, {"layers", layers}};

  const std::string name = full_name(description.name);
  JsonObject listed = add_blob(layout, manifest_type, write_json(manifest));
  listed["platform"] = JsonObject{{"architecture", contents.architecture}, {"os", "linux"}};
  listed["annotations"] =
      JsonObject{{"io.containerd.image.name", name},
                 {"org.opencontainers.image.ref.name", name.substr(name.rfind(':') + 1)}};
  JsonObject index{{"schemaVersion", 2}, {"mediaType", "application/vnd.oci.image.index.v1+json"}};
  index["manifests"].emplace_array().emplace_back(listed);
  layout.add_file("index.json", write_json(index));
  layout.add_file("oci-layout", R"({"imageLayoutVersion":"1.0.0"})");

  // Docker's classic store and crane read this in place of the index.
  JsonObject for_docker{{"Config", path_of(config)}, {"Layers", layer_paths}};
  for_docker["RepoTags"].emplace_array().emplace_back(name);
  layout.add_file("manifest.json", "[" + write_json(for_docker) + "]");
  return {.bytes = tar_of(layout), .id = std::string(config.at("digest").as_string())};
}

}  // namespace kubeloop::image
