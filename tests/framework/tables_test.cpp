// Reading delimited text.
#include "tables.hpp"

#include "data/csv_writer.hpp"
#include "data/labels.hpp"

namespace test::tables {

TEST(Tables, FormsWithoutNamesGiveTheCleanResult) {
  for (const char* text : {
           "1.5,2\n2.5,-20\n3.5,6\n",
           "1.5,2\n2.5,-20\n3.5,6",
           "x,y\r\n1.5,2\r\n2.5,-20\r\n3.5,6\r\n",
           "x,y\r1.5,2\r2.5,-20\r3.5,6\r",
           "\ufeff1.5,2\n2.5,-20\n3.5,6\n",
           "1.5\t2\n2.5\t-20\n3.5\t6\n",
           "1.5|2\n2.5|-20\n3.5|6\n",
           "  1.5   2\n 2.5 \t-20 \n  3.5   6\n",
           "x;y\n1,5;2\n2,5;-20\n3,5;6\n",
           "1,5 2,0\n2,5 -20,0\n3,5 6,0\n",
           "\"1,5\",\"2\"\n\"2,5\",\"-20\"\n\"3,5\",\"6\"\n",
           "1.5 , +2\n 25e-1, -2E1\n3.5 ,6.\n",
           "My survey\n\nx,y\n1.5,2\n2.5,-20\n3.5,6\n",
           "My survey,\n,\nx,y\n1.5,2\n,\n2.5,-20\n\n3.5,6\n,\n",
           "Airports, by state\n\nx,y\n1.5,2\n2.5,-20\n3.5,6\n",
           "Survey\n1.5,2\n2.5,-20\n3.5,6\n",
           "x y\n\"7\" 1.5 2\n\"2\" 2.5 -20\n\"3\" 3.5 6\n",
           "sep=;\nx;y\n1.5;2\n2.5;-20\n3.5;6\n",
           "# a note\n1.5,2\n# 9,9\n2.5,-20\n3.5,6\n# end",
           "x,y,\n1.5,2,\n2.5,-20,\n3.5,6,\n",
           ",x,y\n0,1.5,2\n1,2.5,-20\n2,3.5,6\n",
           ",0,1\n0,1.5,2\n1,2.5,-20\n2,3.5,6\n",
           "\"x\" \"y\"\n\"a\" 1.5 2\n\"b\" 2.5 -20\n\"c\" 3.5 6\n",
       }) {
    expect_clean_result(read(text), text);
  }
}

TEST(Tables, FormsWithNamesGiveTheCleanResult) {
  for (const char* text : {
           "y,note,x\n2,\"a, b\",1.5\n-20,\"two\nlines, \"\"quoted\"\"\",2.5\n6,5\" disk,3.5\n",
           " X , Y \n1.5,2\n2.5,-20\n3.5,6\n",
           "x\u00a0,\u00a0y\n1.5,2\n2.5,-20\n3.5,6\n",
           "Survey,,\nYear,2024,\nname,x,y\na,1.5,2\nb,2.5,-20\nc,3.5,6\n",
           "# x y\n1.5 2\n2.5 -20\n3.5 6\n",
           "a;b;c;d;e;x;y\np;q;r;s;t;1,5;2,0\np;q;r;s;t;2,5;-20,0\np;q;r;s;t;3,5;6,0\n",
           "a\tb\tc\tx\ty\tz\n?\t?\t?\t1,5\t2\t?\n?\t?\t?\t2,5\t-20\t?\n?\t?\t?\t3,5\t6\t?\n",
           "x,y,a,b,c,d,at\n1.5,2,p,q,r,s,Pier 9\n2.5,-20,p,q,r,s,Gate 12\n3.5,6,p,q,r,s,Dock 4\n",
           "at\tx\ty\nA 1 2 3\t1.5\t2\nB 4 5 6\t2.5\t-20\nC 7 8 9\t3.5\t6\n",
           "x,y,a,b,at\n1.5,2,p,q,A 1 2 3\n2.5,-20,p,q,B 4 5 6\n3.5,6,p,q,C 7 8 9\n",
           "name;x;y\nSmith, J;1,5;2\nLee, K;2,5;-20\nRoy, A;3,5;6\n",
       }) {
    expect_clean_result(read(text, R"({"columns": ["x", "y"]})"), text);
  }
}

TEST(Tables, ANameThatEndsInANumberIsNoDecimal) {
  EXPECT_EQ(read("name,x\nGate 12,5\nGate 13,7\n", R"({"id": "name"})")["estimate"][0], 6);
}

TEST(Tables, GzipAndOddPathsAreRead) {
  write_text("é [1]/a b.csv", "1.5,2\n2.5,-20\n3.5,6\n");
  expect_clean_result(run(job_for("é [1]/a b.csv")), "an odd path");
  shell("gzip -c */*.csv >t.gz");
  expect_clean_result(run(job_for("t.gz")), "gzip");
  EXPECT_THAT(refusal(job_for(write_text("cut.gz", read_text("t.gz").substr(0, 25)))),
              HasSubstr("cut short"));
}

TEST(Tables, AmbiguousFilesNameTheOptionThatSettlesThem) {
  EXPECT_THAT(refuse("1,234\t2\n2,345\t3\n"), AllOf(HasSubstr("line 1"), HasSubstr("\"decimal\"")));
  EXPECT_NEAR(read("1,234\t2\n2,346\t3\n", R"({"decimal": ","})")["estimate"][0], 1.79, 1e-12);
  EXPECT_THAT(refuse("0,1,2\n0.5,1.5,2.5\n"), HasSubstr("\"header\""));
  EXPECT_EQ(read("0,1,2\n0.5,1.5,2.5\n", R"({"header": true})")["rows"], 1);
  EXPECT_EQ(read("0,1,2\n0.5,1.5,2.5\n", R"({"header": false})")["rows"], 2);
  EXPECT_THAT(refuse("a,1,2\n#7,3,4\n", R"({"id": 0})"), HasSubstr("\"comments\""));
  EXPECT_EQ(read("a,1,2\n#7,3,4\n", R"({"id": 0, "comments": false})")["rows"], 2);
  EXPECT_THAT(refuse("height\n1,75\n1,6\n"), HasSubstr("\"delimiter\" or \"decimal\""));
  EXPECT_NEAR(read("height\n1,75\n1,65\n", R"({"decimal": ","})")["estimate"][0], 1.7, 1e-12);
}

TEST(Tables, BadCellsAreNamedByLineAndColumn) {
  EXPECT_THAT(refuse("x,y\n1,2\n\n3,NaN\n"),
              HasSubstr("t.csv: line 4, column 'y': expected a finite number, found 'NaN'"));
  EXPECT_THAT(refuse("1,2\n3,inf\n", R"({"missing": "drop"})"), HasSubstr("line 2, column 1"));
  EXPECT_THAT(refuse("1,2\n3,1e999\n"), HasSubstr("found '1e999'"));
  EXPECT_THAT(refuse("1,2\n3,4x\n5,6\n"), HasSubstr("line 2, column 1"));
  EXPECT_THAT(refuse("oops,2\n3,4\n5,6\n"), HasSubstr("line 1, column 0"));
  EXPECT_THAT(refuse("x,y\nabc,def\n3,4\n5,6\n"), HasSubstr("line 2, column 'x'"));
  EXPECT_THAT(refuse("1,2\n3\n5,6\n7,8\n"), HasSubstr("line 2: expected 2 fields, found 1"));
  EXPECT_THAT(refuse("1\n3,4\n5,6\n7.5,8\n"), HasSubstr("line 1: expected 2 fields, found 1"));
  EXPECT_THAT(refuse("1,2\n3,4\n5,6\n7,8\n9,1,2\n"),
              HasSubstr("line 5: expected 2 fields, found 3"));
  EXPECT_THAT(refuse("1,2\n3,\x1b[2J\n"), HasSubstr("'\\x1b[2J'"));
  EXPECT_THAT(refuse("1,2\n3,-1\n", R"({"weights": 1})"), HasSubstr("line 2: expected a weight"));
  EXPECT_THAT(refuse("1,0\n3,0\n", R"({"weights": 1})"),
              HasSubstr("positive, finite sum, found 0"));
  EXPECT_THAT(refuse("latitude,lon\n1,2\n", R"({"columns": ["lat", "lon"]})"),
              HasSubstr("no column 'lat'; did you mean 'latitude'?"));
  EXPECT_THAT(refuse(std::string("\xff\xfe"
                                 "1\0,\0",
                                 6)),
              HasSubstr("UTF-16"));
  EXPECT_THAT(refusal(job_for("absent.csv")), HasSubstr("absent.csv: cannot read the file"));
}

TEST(Tables, FilesWithNoRowsSaySo) {
  for (const char* text : {"", "\n\n", "x,y\n", "# nothing\n"}) {
    EXPECT_THAT(refuse(text), HasSubstr("t.csv: expected rows of data, found no rows")) << text;
  }
}

TEST(Tables, MissingValuesAreDroppedAndCountedOnRequest) {
  const Json result =
      read("NA,NA\n1.5,2\n7,\n,\n2.5,-20\nnan,1\n3.5,6\n", R"({"missing": "drop"})");
  expect_clean_result(result, "missing");
  EXPECT_EQ(result["rows_dropped"], 3);
}

// Line breaks inside quotes make the parallel reader's first guess at a chunk's start wrong.
TEST(Tables, QuotedLineBreaksAcrossChunksAndRanksKeepRowsAndLines) {
  std::string text = "note,x\n";
  constexpr int rows = 60'000;
  for (int i = 0; i < rows; ++i)
    text += fmt::format("\"{0}a,1\nb,2\nc,3\n\"\"{0}\",{1}\n", std::string(20, '.'), i);
  const Json job = job_for(write_text("t.csv", text), R"({"columns": ["x"]})");
  for (const int ranks : {0, 3}) {
    const Json result = cli_run(job, ranks).result();
    EXPECT_EQ(result["rows"], rows);
    EXPECT_NEAR(result["estimate"][0], (rows - 1) / 2.0, 1e-9);
  }
  write_text("t.csv", text + "last,oops\n");
  for (const int ranks : {0, 3}) {
    const Outcome outcome = cli_run(job, ranks);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err,
                HasSubstr(fmt::format("manifork: t.csv: line {}, column 'x'", 4 * rows + 2)));
  }
}

TEST(Tables, SeveralFilesAreShardsWithColumnsMatchedByName) {
  write_text("site1.csv", "x,y\n1.5,2\n");
  write_text("site2.csv", "x,y\n");
  write_text("site10.csv", "y;x\n-20;2,5\n6;3,5\n");
  const Json result = run(job_for("site*.csv"));
  expect_clean_result(result, "a glob");
  EXPECT_EQ(result["shards"], 3);
  EXPECT_THAT(result["job"]["data"]["path"][2], testing::EndsWith("site10.csv"));
  write_text("site3.csv", "x,z\n1,2\n");
  EXPECT_THAT(refusal(job_for("site*.csv")),
              AllOf(HasSubstr("site3.csv"), HasSubstr("no column 'y'")));
}

TEST(Tables, ASpreadsheetsErrorInTheFirstColumnIsNoComment) {
  for (const std::string error : {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?"}) {
    EXPECT_THAT(refuse("x,y\n1,2\n" + error + ",3\n4,5\n"), HasSubstr("line 3, column 'x'"));
  }
  EXPECT_EQ(read("x,y\n1,2\n#N/A,3\n4,5\n", R"({"missing": "drop"})")["rows_dropped"], 1);
}

TEST(Tables, RowsAreNeverTakenForATitleNorAColumnForRowLabels) {
  EXPECT_THAT(refuse("1,2\n3,4\nx,y\n5,6\n7,8\n", R"({"columns": ["x", "y"]})"),
              HasSubstr("no header"));
  for (const char* keys : {"{}", R"({"columns": ["x"]})"}) {
    EXPECT_THAT(refuse("x,y\n1,5,2\n2,7,3\n3,5,4\n", keys),
                HasSubstr("line 2: expected 2 fields, found 3"));
  }
}

TEST(Tables, ADamagedFirstRowIsNotTakenForAHeader) {
  for (const char* text : {"1O\n2\n3\n", "?,?\n1,2\n3,4\n", "\u22121.5,5%\n1,2\n3,4\n"}) {
    EXPECT_THAT(refuse(text), AllOf(HasSubstr("line 1"), HasSubstr(R"(set "header")")));
    EXPECT_EQ(read(text, R"({"header": true})")["rows"], 2);
  }
  EXPECT_EQ(read("400nm,410nm\n1,2\n3,4\n")["rows"], 2);
}

TEST(Tables, LabelsMustBeUtf8) {
  EXPECT_THAT(refuse("g,x\ncafé,1\ncaf\xe9,2\n", R"({"group_by": "g"})"),
              HasSubstr("line 3: expected UTF-8 text, found 'caf\\xe9'"));
}

TEST(Tables, SkipSettlesATitleThatLooksLikeAHeader) {
  const char* text = "Airports, by state\nx,y\n1.5,2\n2.5,-20\n3.5,6\n";
  EXPECT_THAT(refuse(text), HasSubstr(R"(set "skip": 1)"));
  expect_clean_result(read(text, R"({"skip": 1})"), text);
  EXPECT_THAT(refuse("7,7\n1,2\n3,x\n", R"({"skip": 1})"), HasSubstr("line 3, column 1"));
}

TEST(Tables, RatingsInAnotherOrderAreNotTakenForIds) {
  Json job = json(R"({"manifold": {"rank": 1}, "loss": {"name": "matrix_completion", "lambda": 1},
                      "data": {"path": "r.csv"}})");
  write_text("r.csv", "rating,item,user\n4,1,1\n3.5,2,1\n2,1,2\n1,2,2\n");
  EXPECT_THAT(refusal(job), HasSubstr("line 3, column 'rating': '3.5' would be read as an id"));
  job["data"]["columns"] = {"user", "item", "rating"};
  EXPECT_EQ(run(job)["rows"], 4);
  job["data"].erase("columns");
  write_text("r.csv", "# by movie\n1:\n7,4,2005-09-06\n# odd:\n8,4,5,2005-09-06\n");
  EXPECT_THAT(refusal(job), HasSubstr("r.csv: line 5: expected the line to end"));
}

// The line follows a title, a comment, an empty row and a quoted line break, and each kind of bad
// row falls to another rank.
TEST(Tables, EveryBadCellHasItsFileAndTrueLineOnOneAndThreeRanks) {
  int before = 0;
  for (const char* row : {"a,1,oops", "a,1,", "a,NaN,1", "a,-inf,1", "a,1", "a,1,2,3"}) {
    std::string text = "Title\r\nnote,x,y\r\n# remark\r\n\r\n\"two\r\nlines\",1,2\r\n";
    before += 140;
    for (int i = 0; i < 900; ++i) text += (i == before ? row : "a,1,2") + std::string("\r\n");
    const Json job = job_for(write_text("é t.csv", text), R"({"columns": ["x", "y"]})");
    for (const int ranks : {0, 3}) {
      const Outcome outcome = cli_run(job, ranks);
      EXPECT_EQ(outcome.status, 2) << row;
      EXPECT_THAT(outcome.err, HasSubstr(fmt::format("manifork: é t.csv: line {}", 7 + before)));
    }
  }
}

TEST(Csv, UsersTextIsNoFormulaAndHasNoControlCharacters) {
  for (const auto& [text, written] : {std::pair{"=1+1", "'=1+1"},
                                      {"@SUM(A1)", "'@SUM(A1)"},
                                      {"+a", "'+a"},
                                      {"-a", "'-a"},
                                      {"-5", "-5"},
                                      {"a;=1", "\"a;=1\""},
                                      {"\t=1", "\\x09=1"},
                                      {"\x1b[2J", "\\x1b[2J"},
                                      {"\xc2\x9b", "\\u009b"}}) {
    std::string out;
    manifork::append_csv_text(out, text);
    EXPECT_EQ(out, written);
  }
}

// The fast paths need a long run of text after a field, which short files lack.
TEST(Tables, LongFilesKeepTheirDecimalMarkAndTheirIds) {
  std::string text = "id;x\n";
  for (int i = 0; i < 300; ++i)
    text += "7;1,5\n007;-2,5e1\n 7 ;3,5\n7.0;0," + std::string(40, '3') + "\n";
  const Json groups = read(text, R"({"group_by": "id"})")["groups"];
  EXPECT_EQ(groups.size(), 3);
  EXPECT_NEAR(groups["7"]["estimate"][0], 2.5, 1e-14);
  EXPECT_NEAR(groups["007"]["estimate"][0], -25, 1e-13);
  EXPECT_NEAR(groups["7.0"]["estimate"][0], 1.0 / 3, 1e-14);
  EXPECT_THAT(refuse(text + "7;1.500\n" + text.substr(5), R"({"group_by": "id"})"),
              HasSubstr("line 1202, column 'x'"));
}

TEST(Tables, AnIdWrittenAsAFloatFindsItsWholeNumber) {
  EXPECT_EQ(manifork::find_labels({"12.0", "7", "007", "3.0", "3.5", "4"},
                                  {"3", "7.0", "12", "3.0", "4.00"}),
            (std::vector<int32_t>{2, 1, -1, 3, -1, -1}));
}

TEST(Tables, HeldOutColumnsAreMatchedByNameAndNeverTakenInAnotherOrder) {
  write_text("fit.csv", "a,b,y\n1,0,1\n0,1,2\n1,1,3\n2,1,4\n3,5,13\n");
  const Json job = json(R"({"loss": "regression", "data": {"path": "fit.csv"},
                            "test": {"path": "test.csv"}})");
  write_text("test.csv", "y,B,a\n8,3,2\n");
  EXPECT_LT(run(job)["metrics"]["test_rmse"], 0.1);
  write_text("test.csv", "b,a,target\n3,2,8\n");
  EXPECT_THAT(refusal(job), HasSubstr("found only some of them, with 'b' in another place"));
}

}  // namespace test::tables
