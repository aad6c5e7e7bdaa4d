// Each gives bytes to one parser. It may refuse them as bad input; anything else is a finding.
#pragma once

#include <string_view>

namespace fuzz {

void table(std::string_view bytes);
void npy(std::string_view bytes);
void ratings(std::string_view bytes);
void job(std::string_view bytes);
void manifest(std::string_view bytes);
void checkpoint(std::string_view bytes);
void model(std::string_view bytes);

}  // namespace fuzz
