// library_driver JOB_TEXT [FILE SIZE...] times one call of manifork::run_job, and prints its
// seconds and then its result. The doubles that end FILE are the data, as an array of those sizes.
#include <chrono>
#include <exception>
#include <fstream>
#include <iostream>
#include <manifork/framework.hpp>
#include <stdexcept>

namespace {

std::vector<double> last_doubles(const std::string& path, std::size_t count) {
  std::vector<double> values(count);
  const auto bytes = static_cast<std::streamsize>(count * sizeof(double));
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(-bytes, std::ios::end).read(reinterpret_cast<char*>(values.data()), bytes)) {
    throw std::runtime_error("cannot read the array from " + path);
  }
  return values;
}

bool time_job(const std::vector<std::string>& words) {
  manifork::JobInputs inputs;
  std::vector<double> values;
  if (words.size() > 1) {
    std::vector<std::size_t> shape;
    std::size_t count = 1;
    for (const std::string& size : std::span(words).subspan(2)) {
      count *= shape.emplace_back(std::stoul(size));
    }
    values = last_doubles(words[1], count);
    inputs.data.push_back({values, shape});
  }
  const auto start = std::chrono::steady_clock::now();
  const manifork::JobResult result = manifork::run_job(words.at(0), inputs);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::cout << taken.count() << '\n' << result.json;
  return result.finished;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return time_job({argv + 1, argv + argc}) ? 0 : 3;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
