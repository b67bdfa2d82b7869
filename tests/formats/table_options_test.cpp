// Tables as R, pandas and spreadsheets save them, and the keys that settle what a file leaves open.

#include <fmt/format.h>

#include "formats/file_helpers.hpp"

namespace gridrun::test {
namespace {

std::string read_table(std::string_view content, const TableOptions& options = {},
                       const Path& name = "t.csv") {
  return describe_file(name, content, Dtype::f64, false, {.table = options});
}

TEST(TableHeading, AcceptsOrdinaryHeaders) {
  for (const std::string_view heading : {"\u03c31,\u03c32",
                                         "\u52171,\u52172",
                                         "Na,K",
                                         "true_y,pred",
                                         "true,pred",
                                         "t,1st",
                                         "50Hz,60Hz",
                                         "25%,75%",
                                         "x,error",
                                         "value,missing",
                                         "\"Mass\n(kg)\",b",
                                         "a,\"Share\n%\n\n2020\"",
                                         "\"H\xf6he\n(m)\",b",
                                         "x-axis,1\nsecond,Volt",
                                         "x,y\nV,V",
                                         "x,y\nkg,-",
                                         "5\" pipes\nx,y",
                                         "#Mass,Price",
                                         "#N,3",
                                         "sep=,\nx,y",
                                         R"("x",size 5")",
                                         "#Error bars\nx,y"}) {
    EXPECT_EQ(read_table(fmt::format("{}\n1.5,2\n-3,4\n", heading)), "[2, 2] 1.5 2 -3 4")
        << heading;
  }
  for (const std::string_view heading : {"\u03c31", "error", "PM2.5", "Na", "#Mass", "#RMS",
                                         "--\nx", "#####\nx", "#####\n# mass\n#####"}) {
    EXPECT_EQ(read_table(fmt::format("{}\n1.5\n#Note\n-3\n", heading)), "[2] 1.5 -3") << heading;
  }
  EXPECT_EQ(read_table("1.5\n#TODO\n-3\n"), "[2] 1.5 -3");
  EXPECT_EQ(read_table("1.5 2\n#Error bars\n-3 4\n"), "[2, 2] 1.5 2 -3 4");
}

TEST(TableHeading, LeavesOutRowLabels) {
  for (const std::string_view content : {
           "Masses in March\n\"x\" \"y\"\n\"1\" 1.5 2\n\"2\" -3 4\n",
           "\"x\" \"y\" \n\"1\" 1.5 2 \n\"2\" -3 4 \n",
           "Results\n,x,y\n0,1.5,2\n1,-3,4\n",
           "\"x\" \"y\"\n\"1\" 1.5 2\n\"2\" -3 4\n",             // write.table
           "\"x\",\"y\"\n\"3\",1.5,2\n\"7\",-3,4\n",             // with sep, of some rows
           "\"\",\"x\",\"y\"\n\"1\",1.5,2\n\"2\",-3,4\n",        // write.csv
           "\"\";\"x\";\"y\"\n\"1\";1,5;2\n\"2\";-3;4\n",        // write.csv2
           "\"x\" \"y\"\n\"Fiat 128\" 1.5 2\n\"Volvo\" -3 4\n",  //
           "x\ty\ngene1\t1.5\t2\ngene2\t-3\t4\n",                //
           ",x,y\n0,1.5,2\n1,-3,4\n",                            // to_csv
           ",0,1\n0,1.5,2\n1,-3,4\n",                            //
           ",x,y\n7,1.5,2\n3,-3,4\n",
           ",x,y\n2024-01-01,1.5,2\n2024-01-02,-3,4\n",
       }) {
    EXPECT_EQ(read_table(content), "[2, 2] 1.5 2 -3 4") << content;
  }
  EXPECT_EQ(read_table("\"x\"\n\"1\",1.5\n\"2\",-3\n"), "[2] 1.5 -3");
  EXPECT_EQ(read_table(",0\n0,1.5\n1,-3\n"), "[2] 1.5 -3");
  EXPECT_EQ(read_table("\"Title\"\n\"a\",b\n1,2\n"), "[2] 1 2");
  EXPECT_EQ(read_table("Results\n1 1.5\n2 -3\n"), "[2, 2] 1 1.5 2 -3");
  EXPECT_EQ(read_table("\"Results\"\n\"1\",\"1.5\"\n\"2\",\"-3\"\n"), "[2, 2] 1 1.5 2 -3");
}

TEST(TableHeading, DropsNoRowOfErrors) {
  for (const std::string_view mark : {"#YOK", "#GETTING_DATA", "#Error", "########", "<NA>",
                                      "missing", "Err:502", "\\N", "ERR", "#DIV/0!"}) {
    for (const std::string_view form : {"{0}\n1\n2\n", "1\n{0}\n2\n", "x\n{0}\n2\n", "{0};3\n4;5\n",
                                        "1;2\n{0};3\n4;5\n", "x,y\n{0},{0}\n{0},{0}\n1,2\n"}) {
      const std::string content = fmt::format(fmt::runtime(form), mark);
      EXPECT_THAT(read_table(content),
                  testing::HasSubstr(fmt::format("'{}' is not a number", mark)))
          << content;
    }
  }
  // These are on no list.
  for (const std::string_view content :
       {"1;2\n#HI\u00c1NYZIK;3\n4;5\n", "1;2\n#BRAK;3\n", "1\n#BRAK\n2\n", "1\n#Deleted\n2\n",
        "x,y\n$5,$6\n1,2\n", "\uff11\uff0e\uff15\n2\n", "1,2\n#Deleted,3\n",
        "x,y\nBAD,BAD\nBAD,BAD\n1,2\n"}) {
    EXPECT_THAT(read_table(content), testing::HasSubstr("is not a number")) << content;
  }
}

struct Ambiguity {
  std::string_view content;
  std::string_view key;  // which the refusal names
  TableOptions options;
  std::string_view settled;
  Path name = "t.csv";
};

TEST(TableOptions, EachRefusalNamesTheKeyThatSettlesIt) {
  const std::vector<Ambiguity> ambiguities = {
      {"1.500;2.250\n", "'decimal: point'", {.decimal = '.'}, "[2] 1.5 2.25"},
      {"\"1,500\",2\n", "'decimal: comma'", {.decimal = ','}, "[2] 1.5 2"},
      {"1,5\n2,5\n", "'decimal: comma'", {.decimal = ','}, "[2] 1.5 2.5", "t.tsv"},
      {"1,5\n2,5\n", "'separator: comma'", {.separator = ','}, "[2, 2] 1 5 2 5", "t.tsv"},
      {"mass\n1,5\n2,25\n", "'decimal: comma'", {.decimal = ','}, "[2] 1.5 2.25"},
      {"1,5\n2,05\n", "'separator: comma'", {.separator = ','}, "[2, 2] 1 5 2 5"},
      {"1 250\n2 000\n", "'separator: space'", {.separator = ' '}, "[2, 2] 1 250 2 0"},
      {"1|2\n3|4\n", "'separator'", {.separator = '|'}, "[2, 2] 1 2 3 4"},
      {"x,2020\n1,2\n", "'header: true'", {.header = true}, "[2] 1 2"},
      {"50Hz\n1\n", "'header: true'", {.header = true}, "[1] 1"},
      {"x,y\n-,-\n1,2\n", "'skip: 2'", {.skip = 2}, "[2] 1 2"},
      {"1,2\nV,V\n3,4\n", "'skip: 2'", {.skip = 2}, "[2] 3 4"},
      {"a,b,c\n1,2\n", "'skip: 1'", {.skip = 1}, "[2] 1 2"},
      {"name,mass\nbolt,2\nnut,3\n", "'columns'", {.columns = {"mass"}}, "[2] 2 3"},
      {"x y\n1 1.5 2\n2 -3 4\n", "'columns'", {.columns = {1U, 2U}}, "[2, 2] 1.5 2 -3 4"},
      {",x\n3.5,1.5\n7,2\n", "'columns'", {.columns = {"x"}}, "[2] 1.5 2"},
      {",0\n3,1.5\n7,2\n",
       "'header: true' and 'columns'",
       {.header = true, .columns = {1U}},
       "[2] 1.5 2"},
      {"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 5.5\n",
       "Matrix Market",
       {.skip = 2},
       "[3] 1 2 5.5"},
  };
  for (const auto& [content, key, options, settled, name] : ambiguities) {
    EXPECT_THAT(read_table(content, {}, name), testing::HasSubstr(key)) << content;
    EXPECT_EQ(read_table(content, options, name), settled) << content;
  }
}

TEST(TableOptions, ColumnsComeInTheOrderAskedFor) {
  constexpr std::string_view parts =
      "Stock\nname;mass;note;2020\n;kg;;EUR\n\"bolt; M4\";1,5;;2\nnut;-3;1.5 or so;4\n";
  EXPECT_EQ(read_table(parts, {.columns = {"2020", "mass"}}), "[2, 2] 2 1.5 4 -3");
  EXPECT_EQ(read_table(parts, {.skip = 3, .columns = {1U, 3U}}), "[2, 2] 1.5 2 -3 4");
  EXPECT_EQ(read_table("\"x\" \"y\"\n\"a\" 1 2\n\"b\" 3 4\n", {.columns = {"y"}}), "[2] 2 4");
  EXPECT_EQ(read_table("x,y\n1,2\n3,4\nTotal,6\n", {.columns = {1U}}), "[3] 2 4 6");
}

TEST(TableOptions, AreHeldAgainstTheFile) {
  const std::vector<Ambiguity> mistakes = {
      {"mass,price\n1,2",
       ":1: no column is named 'prize'; did you mean 'price'?",
       {.columns = {"prize"}}},
      {"a,a\n1,2", ":1: two columns are named 'a'", {.columns = {"a"}}},
      {"a,b\n1,2", "asks for column 0 twice", {.columns = {"a", 0U}}},
      {"1,2", "asks for column 2, but this row's are 0 to 1", {.columns = {2U}}},
      {"net mass price\n1 2", "the header names 3 columns", {.columns = {"price"}}},
      {"a,b\nbolt,NA\nnut,2", ":2: column 2: 'NA' is not a number", {.columns = {"b"}}},
      {"a,b\nbolt,1\nnut\n", ":3: this row has 1 column", {.columns = {"b"}}},
      {"a,b\n1,x\n2,\"y\n3,z\"\n", "a quote is not closed", {.columns = {0U}}},
      {"x,y\n1,2", ":1: column 1: 'x' is not a number", {.header = false}},
      {"x,y\nV,V\n1,2", ":2: column 1: 'V' is not a number", {.header = true}},
      {"mass\n1,5\n2,25", ":1: the header names 1 column", {.header = true}},
      {"# x,y\n1,2\n3,4", ":1: if this comment is the header", {.header = true}},
      {"x,y\n", "no numbers follow this header", {.header = true}},
      {"1.5;2", "give 'decimal: point'", {.decimal = ','}},
      {"1\n2\n", "it holds no numbers", {.skip = 9}},
      {"[0] 1\n", "indexed lines take only 'skip'", {.header = false}},
  };
  for (const Ambiguity& mistake : mistakes) {
    EXPECT_THAT(read_table(mistake.content, mistake.options), testing::HasSubstr(mistake.key));
  }
  EXPECT_THAT(read_table("1234", {.skip = 1}, "t.bin"), testing::HasSubstr(".csv, .tsv or .txt"));
}

TEST(TableOptions, WhatTheySkipIsToldToo) {
  Scratch scratch;
  const auto notes_on = [&](std::string_view content, const TableOptions& options) {
    return open_array_file(scratch.write("t.csv", content), {.table = options})->notes();
  };
  using testing::ElementsAre;
  EXPECT_THAT(notes_on("a\nb\n0\n5\n", {.header = true, .skip = 2}),
              ElementsAre("skipped the header on line 3", "skipped lines 1 to 2"));
  EXPECT_THAT(notes_on("bolt,1\nnut,2\nTotal,3\n", {.columns = {1U}}),
              ElementsAre("read the last row as numbers, though it may be a total"));
  EXPECT_THAT(notes_on("0\n5\n", {.header = false}), ElementsAre());
  EXPECT_THAT(notes_on(",x\n0,5\n", {}),
              ElementsAre("skipped the row labels in column 1", "skipped the header on line 1"));
}

TEST(TableFile, ReadsTruthValuesOnlyAsBool) {
  constexpr std::string_view mask = "a,b\nTrue,FALSE\n0,1\n";
  EXPECT_EQ(describe_file("t.csv", mask, Dtype::boolean), "[2, 2] 1 0 0 1");
  EXPECT_THAT(describe_file("t.csv", mask, Dtype::u8), testing::HasSubstr("needs the dtype bool"));
  EXPECT_THAT(describe_file("t.csv", "2", Dtype::boolean),
              testing::HasSubstr("bool cannot hold 2"));
}

}  // namespace
}  // namespace gridrun::test
