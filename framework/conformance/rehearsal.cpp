#include "conformance/rehearsal.hpp"

#include "conformance/probes.hpp"
#include "plugins/cpu_level.hpp"
#include "support/threads.hpp"

namespace manifork::conformance {
namespace {

constexpr Index sample_rows = 240;

void fill_from_generator(const Subject& subject, Sample& sample) {
  const Json& generators = subject.manifest().document["generators"];
  Json given = subject.settings().value("generate", Json::object());
  if (given.empty()) {
    given["name"] = generators.begin().key();
    // An option of the same name, such as a family, is taken to mean the same.
    for (const auto& [name, value] : subject.settings()["options"].items()) {
      if (generators.front()["options"].contains(name)) given[name] = value;
    }
  }
  if (!given.contains("rows")) given["rows"] = sample_rows;
  Loader loader(subject.registry(), cpu_level(), subject.seed());
  const Generator generator(loader, subject.registry().choose_generator(given, "generate"));
  const StoredArray made = generator.make(0, generator.rows());
  sample.shape = made.shape;
  sample.rows.resize(made.cells.rows(), made.cells.width());
  made.cells.copy(0, made.cells.rows(), sample.rows.data());
}

void fill_with_points(const Subject& subject, const Json& manifold, Sample& sample) {
  const MadeManifold made(subject, manifold);
  Sampler space = made.sampler();
  const mf::Vector centre = space.point();
  sample.shape = space.row_shape();
  sample.rows.resize(sample_rows, sample.shape.size());
  for (auto row : sample.rows.rowwise()) row = space.write(space.point_near(centre));
}

// Standard normal numbers, after ids that make each row's pair of labels its own.
void fill_with_noise(const Subject& subject, Sample& sample) {
  const Json& wanted = subject.manifest().document["data"];
  const Index labels = wanted["labels"];
  const Json row = subject.settings().value("row", Json{wanted.value("columns", labels + 3)});
  sample.shape = row.size() == 1 ? mf::Shape(row[0].get<Index>()) : mf::Shape(row[0], row[1]);
  sample.rows.resize(sample_rows, sample.shape.size());
  mf::Random(subject.seed()).fill_normal(sample.rows.data(), sample.rows.size());
  for (Index i = 0; i < sample_rows; ++i) {
    const Index owner = i % 16;
    const Index turn = i / 16;
    for (Index k = 0; k < std::min(labels, sample.rows.cols()); ++k) {
      sample.rows(i, k) = static_cast<double>(k == 0 ? owner : (turn + 5 * k * owner) % 23);
    }
  }
}

Sample loss_sample(const Subject& subject) {
  const Json& manifest = subject.manifest().document;
  const Json any = manifest.value("manifolds", Json::array()).empty() ? Json(probe_manifold)
                                                                      : manifest["manifolds"][0];
  const Json manifold =
      subject.settings().value("manifold", manifest["defaults"].value("manifold", any));
  Sample sample{{{"manifold", manifold}, {"loss", subject.choice()}}, {}, {}};
  if (!manifest["defaults"].contains("strategy")) {
    for (const Registry::Entry& entry : subject.registry().entries()) {
      if (!entry.manifest || entry.manifest->kind != "strategy") continue;
      try {
        subject.registry().choose("strategy", entry.name, "").check_needs(subject.manifest());
        sample.job["strategy"] = entry.name;
        break;
      } catch (const mf::Error&) {  // The next may suit the loss.
      }
    }
  }
  // Generators of ids default to sizes at which a few hundred rows would have nothing in common.
  const bool generates = !manifest["generators"].empty() && manifest["data"]["labels"] == 0;
  if (generates || subject.settings().contains("generate")) {
    subject.setting_up([&] { fill_from_generator(subject, sample); });
  } else if (manifest["data"]["points"] == true) {
    fill_with_points(subject, manifold, sample);
  } else {
    fill_with_noise(subject, sample);
  }
  return sample;
}

Sample strategy_sample(const Subject& subject) {
  subject.setting_up([&] {
    const Choice strategy = subject.registry().choose("strategy", subject.choice(), "strategy");
    try {
      strategy.check_needs(subject.registry().find("manifold", probe_manifold));
      strategy.check_needs(subject.registry().find("loss", probe_loss));
    } catch (const mf::Error& unmet) {
      throw Skipped(unmet.what());
    }
  });
  Sample sample{{{"manifold", probe_manifold},
                 {"loss", {{"name", probe_loss}}},
                 {"strategy", subject.choice()}},
                mf::Shape(3),
                mf::Batch(3 * cluster_rows, 3)};
  mf::Random random(subject.seed());
  for (Index i = 0; i < sample.rows.rows(); ++i) {
    const mf::Vector centre = mf::Vector::Ones(3) + mf::Vector::Unit(3, i / cluster_rows);
    sample.rows.row(i) = (centre + 0.05 * random.normal(3)).normalized();
  }
  return sample;
}

}  // namespace

Sample sample_for(const Subject& subject) {
  return subject.manifest().kind == "loss" ? loss_sample(subject) : strategy_sample(subject);
}

Rehearsal::Rehearsal(const Subject& subject, const Sample& sample)
    : subject_(subject), session_{team_, subject.registry()} {
  Json document = {{"data", Json::object()}, {"seed", subject.seed()}, {"further_starts", false}};
  document.update(sample.job);
  const auto cells = std::make_shared<mf::Batch>(sample.rows);
  const auto append = [&](const mf::Vector& column) {
    cells->conservativeResize(Eigen::NoChange, cells->cols() + 1);
    cells->rightCols<1>() = column;
    return cells->cols() - 1;
  };
  if (sample.weights.size() > 0) document["data"]["weights"] = append(sample.weights);
  if (sample.shards.size() > 0) document["shards"] = {{"by", append(sample.shards)}};
  const bool plain = cells->cols() == sample.rows.cols();
  JobArrays arrays;
  arrays.data.push_back(
      {Cells(cells, cells->data(), cells->rows(), CellLayout::doubles(cells->cols())),
       plain ? sample.shape : mf::Shape(cells->cols())});
  subject.setting_up([&] {
    job_.emplace(document, "", subject.registry(), std::move(arrays));
    loaded_.emplace(*job_, session_, false);
    fitting_.emplace(*job_, *loaded_, session_);
  });
  rounds_.emplace(*loaded_->data, team_, job_->stop, session_.interrupted, nullptr);
  problem_.emplace(loss(), strategy(), *rounds_, *job_, loaded_->report, session_.progress);
}

Result Rehearsal::run() {
  Result result;
  subject_.setting_up([&] { result = fitting_->run(); });
  return result;
}

}  // namespace manifork::conformance
