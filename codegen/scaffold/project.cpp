#include "project.hpp"

#include <string_view>

namespace kubeloop::scaffold {
namespace {

using TemplateValues = std::map<std::string, std::string>;

/// The template, with each @name@ replaced by its value.
std::string filled_template(const std::string& name, const TemplateValues& values) {
  static const std::map<std::string, std::string_view> templates{
#include "scaffold/templates.inc"
  };
  std::string_view rest = templates.at(name);
  std::string text;
  for (auto start = rest.find('@'); start != std::string_view::npos; start = rest.find('@')) {
    const std::size_t end = rest.find('@', start + 1);
    text += rest.substr(0, start);
    text += values.at(std::string(rest.substr(start + 1, end - start - 1)));
    rest.remove_prefix(end + 1);
  }
  return text.append(rest);
}

TemplateValues build_commands(BuildSystem build_system) {
  if (build_system == BuildSystem::cmake) {
    return {{"build_packages", "cmake"},
            {"configure", "cmake -B build -G Ninja"},
            {"for_prefix", "-DCMAKE_PREFIX_PATH=PREFIX"},
            {"for_release", "-DCMAKE_BUILD_TYPE=Release"},
            {"compile", "cmake --build build"},
            {"test", "ctest --test-dir build --output-on-failure"}};
  }
  return {{"build_packages", "meson"},
          {"configure", "meson setup build"},
          {"for_prefix", "--pkg-config-path PREFIX/lib/pkgconfig"},
          {"for_release", "--buildtype=release"},
          {"compile", "meson compile -C build"},
          {"test", "meson test -C build --print-errorlogs"}};
}

}  // namespace

Files project_files(const ProjectNames& names, BuildSystem build_system) {
  const ApiNames& api = names.api;
  TemplateValues values = build_commands(build_system);
  values.insert({{"group", api.group},
                 {"version", api.version},
                 {"Kind", api.kind},
                 {"plural", api.plural},
                 {"program", names.program},
                 {"namespace", names.cpp_namespace},
                 {"Type", names.cpp_type},
                 {"kind_option", names.cpp_type == api.kind ? "" : ".kind(\"" + api.kind + "\")"},
                 {"kubeloop_version", KUBELOOP_VERSION},
                 {"at", "@"}});

  Files files{{".dockerignore", "build/\n"}, {".gitignore", "/build/\n"}};
  const char* build_file = build_system == BuildSystem::cmake ? "CMakeLists.txt" : "meson.build";
  for (const std::filesystem::path path :
       {build_file, "Containerfile", "README.md", "example.yaml", "pch/libraries.hpp",
        "src/api.hpp", "src/main.cpp", "src/reconciler.hpp", "test/reconciler_test.cpp"}) {
    files.emplace(path.string(), filled_template(path.filename().string(), values));
  }
  return files;
}

}  // namespace kubeloop::scaffold
