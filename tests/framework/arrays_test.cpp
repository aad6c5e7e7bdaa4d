// Reading .npy, HDF5 and arrays in memory, and cutting rows that are loaded.
#include "data/dataset.hpp"
#include "data/npy.hpp"
#include "job/job.hpp"
#include "manifork/rows.hpp"
#include "run/checkpoint.hpp"
#include "run/run.hpp"
#include "tables.hpp"

namespace test::tables {

TEST(Npy, EveryTypeAndOrderGivesTheCleanResult) {
  const auto expect_clean = [](const std::string& file) {
    expect_clean_result(run(job_for(file)), read_text(file));
  };
  expect_clean(npy<double>("<f8", false, "(3, 2)", {1.5, 2, 2.5, -20, 3.5, 6}));
  expect_clean(npy<double>(">f8", true, "(3, 2)", {1.5, 2.5, 3.5, 2, -20, 6}));
  expect_clean(npy<float>("<f4", false, "(3L, 2L)", {1.5, 2, 2.5, -20, 3.5, 6}));
  expect_clean(npy<float>(">f4", false, "(3, 1, 2)", {1.5, 2, 2.5, -20, 3.5, 6}));
  EXPECT_EQ(run(job_for(npy<int64_t>("<i8", false, "(2,)", {-3, 8})))["estimate"][0], 2.5);
  EXPECT_EQ(run(job_for(npy<int16_t>(">i2", false, "(2,)", {-300, 800})))["estimate"][0], 250);
  EXPECT_EQ(run(job_for(npy<uint8_t>("|u1", false, "(2,)", {200, 250})))["estimate"][0], 225);
  EXPECT_EQ(run(job_for(npy<int32_t>("<i4", true, "(1, 2, 3)", {1, 4, 2, 5, 3, 6})))["estimate"],
            json("[[1, 2, 3], [4, 5, 6]]"));
}

TEST(Npy, ColumnsWeightsAndMissingValuesApply) {
  const std::string file =
      npy<double>("<f8", false, "(3, 3)", {1, 3, 10, 2, 1, mf::unknown, 5, 1, 30});
  const Json result = run(job_for(file, R"({"columns": [2, 0], "weights": 1, "missing": "drop"})"));
  EXPECT_EQ(result["estimate"], json("[15, 2]"));
  EXPECT_EQ(result["rows_dropped"], 1);
  EXPECT_THAT(refusal(job_for(file)),
              HasSubstr("t.npy: row 1, column 2 (from 0): expected a finite number, found NaN"));
}

// Wide enough for the vector loops, and odd in every size.
template <class T>
void expect_every_cell_read_and_checked(const std::string& type, bool by_column) {
  SCOPED_TRACE(type + (by_column ? " by column" : " by row"));
  Batch rows = normal_rows(5, 11, 0).cast<T>().template cast<double>();
  const auto job = [&](std::string_view data) {
    const Batch stored = by_column ? Batch(rows.transpose()) : rows;
    return job_for(npy<T>(type, by_column, "(5, 11)", {stored.data(), stored.data() + 55}), data);
  };
  const Vector means = rows.colwise().mean();
  EXPECT_LT(gap(numbers(run(job("{}"))["estimate"]), means), 1e-15);
  const char* inner = R"({"columns": [1, 2, 3, 4, 5, 6, 7, 8, 9]})";
  EXPECT_LT(gap(numbers(run(job(inner))["estimate"]), means.segment(1, 9)), 1e-15);
  for (const auto& [row, column] : {std::pair{0, 1}, {2, 4}, {4, 9}, {4, 10}}) {
    const double kept = std::exchange(rows(row, column), row == 2 ? mf::unknown : -mf::infinity);
    const std::string place = fmt::format("row {}, column {} ", row, column);
    EXPECT_THAT(refusal(job("{}")), HasSubstr(place));
    if (column == 10) {
      EXPECT_EQ(run(job(inner))["rows"], 5);
    } else {
      EXPECT_THAT(refusal(job(inner)), HasSubstr(place));
    }
    rows(row, column) = kept;
  }
}

TEST(Npy, WideRowsAreReadAndCheckedInEveryLayout) {
  for (const bool by_column : {false, true}) {
    expect_every_cell_read_and_checked<double>("<f8", by_column);
    expect_every_cell_read_and_checked<float>("<f4", by_column);
    expect_every_cell_read_and_checked<double>(">f8", by_column);
  }
}

TEST(Npy, DamagedAndForeignArraysAreRefused) {
  EXPECT_THAT(refusal(job_for(npy<double>("<f8", false, "(3, 2)", {1, 2, 3}))),
              HasSubstr("cut short"));
  EXPECT_THAT(refusal(job_for(npy<double>("|O", false, "(1,)", {1}))), HasSubstr("Python objects"));
  EXPECT_THAT(refusal(job_for(npy<double>("<c16", false, "(1,)", {1, 2}))), HasSubstr("'<c16'"));
  EXPECT_THAT(refusal(job_for(npy<double>("<f8", false, "(-1,)", {1}))), HasSubstr("header"));
  EXPECT_THAT(refusal(job_for(npy<double>("<f8", false, "(0, 3)", {}))), HasSubstr("no rows"));
  EXPECT_THAT(refusal(job_for(write_text("t.npy", "\x93NUMPY\x01"))), HasSubstr("cut short"));
}

Json hdf5_job(const std::string& dataset, const char* file = "several.h5") {
  Json job = job_for(source_dir() / "tests/framework/stored" / file);
  if (!dataset.empty()) job["data"]["dataset"] = dataset;
  return job;
}

// The files were written by h5py.
TEST(Hdf5, DatasetsOfEveryTypeAndStorageGiveTheCleanResult) {
  for (const char* name : {"points", "/points", "site/packed"}) {
    expect_clean_result(run(hdf5_job(name)), name);
  }
  expect_clean_result(run(hdf5_job("", "single.h5")), "the only dataset, after a user block");
  expect_clean_result(run(hdf5_job("elsewhere", "linked.h5")), "a link to another file");
  expect_clean_result(run(with(hdf5_job("gaps"), R"({"data": {"missing": "drop"}})")), "gaps");
  EXPECT_EQ(run(hdf5_job("counts"))["estimate"][0], 250);
  EXPECT_EQ(run(hdf5_job("matrices"))["estimate"], json("[[1, 2, 3], [4, 5, 6]]"));
}

TEST(Hdf5, EachRankReadsItsSliceAndNamesItsRows) {
  expect_clean_result(cli_run(hdf5_job("site/packed"), 3).result(), "three ranks");
  EXPECT_EQ(cli_run(hdf5_job("counts"), 3).result()["estimate"][0], 250);
  const Outcome outcome = cli_run(hdf5_job("gaps"), 3);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("several.h5: row 3, column 0 (from 0)"));
}

TEST(Hdf5, WrongDatasetsAndDamagedFilesAreRefused) {
  EXPECT_THAT(refusal(hdf5_job("")), AllOf(HasSubstr("data.dataset"), HasSubstr("site/packed")));
  EXPECT_THAT(refusal(hdf5_job("poinst")), HasSubstr("did you mean 'points'?"));
  EXPECT_THAT(refusal(hdf5_job("names")), HasSubstr("found one of texts"));
  EXPECT_THAT(refusal(hdf5_job("scalar")), HasSubstr("a single number"));
  EXPECT_THAT(refusal(hdf5_job("vast")), HasSubstr("would need 240000.0 GB"));
  EXPECT_THAT(refuse("1,2\n", R"({"dataset": "x"})"), HasSubstr("not an HDF5 file"));
  const std::string bytes = read_text(hdf5_job("")["data"]["path"].get<std::string>());
  EXPECT_THAT(refuse(bytes.substr(0, 3000)), HasSubstr("truncated"));
}

struct InProcess : testing::Test {
  std::unique_ptr<manifork::Communicator> communicator = manifork::in_process_communicator();
  manifork::Team team{*communicator};
  manifork::Registry registry{{binary_dir() / "lib/manifork/plugins"}};
  manifork::Session session{team, registry, 2};
  Json mean = json(R"({"manifold": "euclidean", "loss": "frechet"})");

  manifork::Job job_on(const Batch& rows, const Json& document) const {
    const auto array = manifork::StoredArray::in_place(
        nullptr, rows.data(), "=f8", {rows.rows(), rows.cols()}, {8 * rows.cols(), 8});
    return {document, scratch(), registry, {{array}, {}}};
  }
};

TEST_F(InProcess, ArraysInMemoryAreReadWhereTheyLie) {
  Batch rows{{1.5, 2}, {2.5, -20}, {3.5, 6}};
  const manifork::Job job = job_on(rows, mean);
  expect_clean_result(manifork::run(job, session).document, "in memory");
  const manifork::Dataset data({job.data.request}, {1}, 0, team, session.progress);
  EXPECT_EQ(data.table().read(0, 3, nullptr), rows.data());
  rows(1, 1) = mf::infinity;
  EXPECT_THAT(refusal([&] { manifork::run(job, session); }),
              HasSubstr("the array: row 1, column 1"));
}

TEST_F(InProcess, LoadedRowsAreCutAgainAsIfTheyWereReadAgain) {
  Batch rows = (5 * normal_rows(200, 3, 0)).array().round().abs();
  const Json ratings = json(R"({"manifold": {"rank": 1}, "loss": "matrix_completion"})");
  for (const Json& document :
       {with(mean, R"({"shards": 7})"),
        with(mean, R"({"shards": {"count": 4, "assign": "random"}})"),
        with(mean, R"({"shards": {"count": 4, "assign": "spatial"}})"),
        with(mean, R"({"shards": {"by": 1}})"), with(ratings, R"({"shards": 3})")}) {
    const manifork::Job job = job_on(rows, document);
    const manifork::Dataset direct({job.data.request}, job.shards, 5, team, session.progress);
    const manifork::Dataset loaded({job.data.request}, {2}, 0, team, session.progress);
    for (int again = 0; again < 2; ++again) {
      manifork::Dataset cut(loaded, job.shards, 5, team);
      EXPECT_EQ(cut.shard_rows(), direct.shard_rows()) << document;
      EXPECT_EQ(fingerprint(cut, team), fingerprint(direct, team)) << document;
      cut.release_rows();
    }
  }
}

TEST_F(InProcess, StreamedArraysGiveTheNumbersOfMappedOnesAndNoticeACutFile) {
  const Batch rows = normal_rows(40'000, 3, 0);
  const std::vector<double> values(rows.data(), rows.data() + rows.size());
  const std::vector<float> floats(values.begin(), values.end());
  const auto open = [](const std::string& file) {
    return manifork::stream_npy(std::make_shared<manifork::DiskFile>(scratch() / file)).cells;
  };
  const auto expect_same = [&](const std::string& file) {
    const manifork::Cells mapped = open_npy(manifork::FileBytes(scratch() / file)).cells;
    for (const std::vector<Index>& columns : {std::vector<Index>{0, 1, 2}, {2, 0}}) {
      Vector wanted(39'000 * columns.size());
      Vector found(wanted.size());
      mapped.select(columns).copy(17, 39'000, wanted.data());
      open(file).slice(10, 39'500).select(columns).copy(7, 39'000, found.data());
      EXPECT_EQ(gap(found, wanted), 0);
    }
  };
  for (const bool by_column : {false, true}) {
    expect_same(npy("<f8", by_column, "(40000, 3)", values));
    expect_same(npy(">f4", by_column, "(40000, 3)", floats));
  }

  manifork::DataRequest request;
  request.arrays = {{open("t.npy"), mf::Shape(3)}};
  const manifork::Dataset data({request}, {1}, 0, team, session.progress);
  resize_file(scratch() / "t.npy", 1000);
  EXPECT_TRUE(mf::Rows(&data.local_rows(0)).row(30'000).hasNaN());
  EXPECT_THAT([&] { data.check_reads(); },
              testing::ThrowsMessage<mf::Error>(HasSubstr("t.npy: cannot read the file")));
}

}  // namespace test::tables
