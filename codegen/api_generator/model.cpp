#include "model.hpp"

#include <functional>
#include <set>
#include <sstream>
#include <stdexcept>

namespace kubeloop::codegen {
namespace {

Attributes read_attributes(std::istream& words) {
  Attributes attributes;
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    attributes[word.substr(0, equals)] = equals == std::string::npos ? "" : word.substr(equals + 1);
  }
  return attributes;
}

ModelField read_field(std::istream& words) {
  ModelField field;
  if (!(words >> field.number >> field.name >> field.base)) {
    throw std::runtime_error("a field needs a number, a name and a type");
  }
  while (field.base.find_first_of("?[{") == 0) {
    field.containers += field.base.front();
    field.base.erase(0, field.base.front() == '?' ? 1 : 2);
  }
  field.attributes = read_attributes(words);
  return field;
}

void read_line(Model& model, std::string& block, const std::string& line) {
  std::istringstream words(line);
  std::string word;
  if (line.starts_with(' ') && model.types.contains(block)) {
    model.types[block].fields.push_back(read_field(words));
  } else if (!(words >> word) || word.starts_with('#')) {
    return;
  } else if (line.starts_with(' ') && model.enums.contains(block)) {
    model.enums[block].push_back(line.substr(line.find_first_not_of(' ')));
  } else if (word == "release") {
    words >> model.release;
  } else if (word == "type" && words >> block) {
    model.types[block].attributes = read_attributes(words);
  } else if (word == "enum" && words >> block) {
    model.enums.try_emplace(block);
  } else {
    throw std::runtime_error("expected release, type or enum, and a name");
  }
}

}  // namespace

TypeName::TypeName(const std::string& full) {
  std::istringstream parts(full);
  std::getline(parts, directory, '.');
  std::getline(parts, version, '.');
  std::getline(parts, name);
}

int ModelField::since() const {
  const auto found = attributes.find("since");
  if (found == attributes.end()) return 0;
  return std::stoi(found->second.substr(found->second.find('.') + 1));
}

std::vector<ModelField> Model::members(const std::string& type) const {
  std::multimap<int, ModelField> by_release;
  for (const ModelField& field : types.at(type).fields) {
    for (const ModelField& member : field.is_inlined() ? members(field.base) : std::vector{field}) {
      by_release.emplace(member.since(), member);
    }
  }
  std::vector<ModelField> flat;
  flat.reserve(by_release.size());
  for (const auto& [since, member] : by_release) flat.push_back(member);
  return flat;
}

std::vector<std::string> Model::structs(const std::string& package) const {
  std::set<std::string> wanted;
  for (const auto& [name, type] : types) {
    if (type.attributes.contains("group")) wanted.insert(name);
    for (const ModelField& field : type.fields) {
      if (field.is_struct() && !field.is_inlined()) wanted.insert(field.base);
    }
  }
  std::erase_if(wanted,
                [&](const std::string& name) { return TypeName(name).package() != package; });

  std::vector<std::string> ordered;
  const std::function<void(const std::string&)> place = [&](const std::string& name) {
    if (wanted.erase(name) == 0) return;
    for (const ModelField& field : members(name)) {
      // A union closes a cycle, so it comes after the type that holds it.
      if (field.is_struct() && !types.at(field.base).attributes.contains("union")) {
        place(field.base);
      }
    }
    ordered.push_back(name);
  };
  while (!wanted.empty()) place(std::string(*wanted.begin()));
  return ordered;
}

Model read_model(std::istream& input) {
  Model model;
  std::string block;
  int number = 0;
  for (std::string line; std::getline(input, line);) {
    ++number;
    try {
      read_line(model, block, line);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error("line " + std::to_string(number) + ": " + error.what());
    }
  }
  for (auto& [name, type] : model.types) {
    for (ModelField& field : type.fields) {
      // std::vector<bool> has no elements to point at.
      if (field.base == "bool" && field.containers.ends_with('[')) field.containers += '?';
      if (!field.is_struct()) continue;
      const auto held = model.types.find(field.base);
      if (held == model.types.end()) {
        throw std::runtime_error(name + " refers to the unknown type " + field.base);
      }
      // A union is incomplete where it is held, which a Box allows and a std::map does not.
      if (held->second.attributes.contains("union") && !field.containers.ends_with('?')) {
        field.containers += '?';
      }
    }
  }
  return model;
}

}  // namespace kubeloop::codegen
