// The mean of places on the globe, from an array in memory.
#include <cstdio>
#include <exception>
#include <manifork/framework.hpp>

int main() {
  const std::vector<double> places = {10, 170, -10, 170, 10, -160, -10, -160};
  const char* job = R"({"manifold": {"name": "sphere", "layout": "latlon"}, "loss": "frechet"})";
  try {
    const manifork::JobResult mean = manifork::run_job(job, {.data = {{places, {4, 2}}}});
    std::printf("%s at longitude %.4f\n", mean.status.c_str(), mean.estimate[1]);
    return mean.finished ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
