#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/file_helpers.hpp"

namespace gridrun::test {
namespace {

struct TableExample {
  std::string_view content;
  std::string_view expected;
  Dtype dtype = Dtype::f64;
};

TEST(TableFile, ReadsOneTableHoweverItWasSaved) {
  for (const std::string_view content : {
           "1.5,2\n-3,4\n",
           "\ufeff1.5,2\r\n-3,4",
           "1.5,2\r-3,4\r",
           " 1.5 , +2  \n\n,\n\"\",\"\"\n-3,\t4e0\t\n\n",
           "# made by hand\n1.5,2\n  % one\n// two\n\u22123,0.4D+01\n",
           "#!gnuplot\n#####\n#Why?\n##\tnotes\n1.5,2\n#9,9\n#,\n-3,4\n",
           "\"1.5\",\"2\"\n\"-3\", \" 4 \"\n",
           "\"1,5\",2\n-3,4\n",
           "1,5;2\n;\n-3;4,000\n",
           "1.5;2\n-3;4.000\n",
           "1.5\t2\t\n-3\t4\n",
           "1,5\t2\n-3\t4\n",
           "  1.5   2\n -3 \t 4 \n",
           "1.5,2,\n-3,4,\n",
           ",x,y\n,1.5,2\n,-3,4\n",
           "x1,x2\n1.5,2\n-3,4\n",
           "Run 7, 2024-01-31\n\n\"mass, \"\"net\"\"\",\u6e29\u5ea61\n1.5,2\n-3,4\n",
           "Results;\nMasse;Preis\n1,5;2\n-3;4\n",
           "Results 2024\nnet mass   price\n1.5 2\n-3 4\n",
           "[1][1] 4\n# any order\n[0][0] 1.5\r\n[1][0]\t-3\n[0][1] \"2\" ",
       }) {
    EXPECT_EQ(describe_file("a b,\u00e9.CSV", content, Dtype::f64), "[2, 2] 1.5 2 -3 4") << content;
  }
}

TEST(TableFile, ReadsNumbersExactly) {
  const std::vector<TableExample> examples = {
      {"NaN,-nan,INF,-Infinity,+inf,-0", "[6] nan nan inf -inf inf -0"},
      {"1e999,-1e-999,5e-324,.5,5.", "[5] inf -0 5e-324 0.5 5"},
      {"1e39 1e-45 1e-46 7.038531e-26", "[4] inf 1e-45 0 7.038531e-26", Dtype::f32},
      {"9007199254740993\n-9223372036854775808", "[2] 9007199254740993 -9223372036854775808",
       Dtype::i64},
      {"9.007199254740993000e+15;1e3;-0.0;250e-1", "[4] 9007199254740993 1000 0 25", Dtype::i64},
      {"-0,255,+1", "[3] 0 255 1", Dtype::u8},
      {"1,250;2,500", "[2] 1.25 2.5"},
      {"year,month\n2024,01", "[2] 2024 1"},
      {"Results\n1.500,2\n2.250,3", "[2, 2] 1.5 2 2.25 3"},
      {"[] 7", "[] 7"},
  };
  for (const auto& [content, expected, dtype] : examples) {
    EXPECT_EQ(describe_file("t.txt", content, dtype), expected);
  }
}

TEST(TableFile, NamesTheLineAndTheCause) {
  const std::vector<TableExample> examples = {
      {"1,2,3\n4,,6", ":2: column 2: the cell is empty"},
      {"1,2,\n4,5,6", ":1: a cell at the edge is empty"},
      {"a,b,c\n1,2,\n4,5,", ":1: the header names 3 columns, but the rows have 2"},
      {"\t2\n3\t\n", ":1: a cell at the edge is empty"},
      {"1\n\"\"\n3", ":2: column 1: the cell is empty"},
      {"1,2\n\n# note\n3", ":4: this row has 1 column, but line 1 has 2"},
      {"1\n2,5", ":2: this row has 2 columns, but line 1 has 1"},
      {"1,2\n3,4,", ":2: this row has 3 columns, but line 1 has 2"},
      {"1,2\n3,four", ":2: column 2: 'four' is not a number"},
      {"1,2\n3,4\nTotal,6", ":3: column 1: 'Total' is not a number"},
      {"1,2\n#DIV/0!,4", ":2: column 1: '#DIV/0!' is not a number"},
      {"1;2\n#\u00a1VALOR!;4", ":2: column 1: '#\u00a1VALOR!' is not a number"},
      {"1;2\n#\xa1VALOR!;4", ":2: column 1: '#"},
      {"mass\nabout 1.5\n2", ":2: column 1: 'about 1.5' is not a number"},
      {"1\n#NOM?\n2", ":2: column 1: '#NOM?' is not a number"},
      {"1,2\n#####,4", ":2: column 1: '#####' is not a number"},
      {"#N/A\n1", ":1: column 1: '#N/A' is not a number"},
      {"1,2x,3\n4,5,6", ":1: column 2: '2x' is not a number; if this line is no data"},
      {"x,y\nl,2\n3,4", ":2: column 1: 'l' is not a number"},
      {"O.5\n1.5", ":1: column 1: 'O.5' is not a number"},
      {"1.5kg\n2", ":1: column 1: '1.5kg' is not a number"},
      {"NA\n2", ":1: column 1: 'NA' is not a number"},
      {"1,2 3\n4,5,6", ":1: the header names 2 columns, but the rows have 3"},
      {"name,mass\nbolt,2\nnut,3", ":2: column 1: 'bolt' is not a number"},
      {"# nothing\n\n", ": it holds no numbers; if an empty array is meant"},
      {"hello\n", ":1: column 1: 'hello' is not a number"},
      {"a,b\n1,5,2,5", ":1: the header names 2 columns, but the rows have 4"},
      {",a,b\n0.5,1.5,2.5", ":1: the header names 2 columns, but the rows have 3; give 'columns'"},
      {"     a    b\n0  1.5  2.5",
       ":1: the header names 2 columns, but the rows have 3; give 'columns'"},
      {",5\n0,1.5", ":1: a cell at the edge is empty"},
      {"\"1,234\",5\n6,7", ":1: column 1: '1,234' may have a thousands separator"},
      {"1.234;5\n6;7", ":1: column 1: '1.234' may have a thousands separator"},
      {"1,5;2\n1.234,5;7", ":2: column 1: '1.234,5' may have a thousands separator"},
      {"1,5;2\n1\u00a0234;7", ":2: column 1: '1\u00a0234' may have a thousands separator"},
      {"1,5;2\n3.5;4", ":2: column 1: '3.5' is not written like the file's other numbers"},
      {"1,250\n2,000", ":2: '2,000' may be one number or several"},
      {"1 250\n2 000", ":2: '2 000' may be one number or several"},
      {"1,5\n2,05", ":2: '2,05' may be one number or several"},
      {"mass\n1,5\n2,25", ":2: '1,5' may be one number or several"},
      {"1,2\n\"3,4\n5,6", ":2: column 1: a quote is not closed"},
      {"\"1,2\n3,4", ":1: column 1: a quote is not closed"},
      {"\"Title\n1,2\n3,4\n5,6\n1,2\n3,4\n5,6\n1,2\n3,4\n5,6\n1,2\n",
       ":1: column 1: a quote is not closed"},
      {"1e-1", ":1: column 1: i64 cannot hold", Dtype::i64},
      {"1e99999999999999999999", ":1: column 1: i64 cannot hold", Dtype::i64},
      {"1\n256", ":2: column 1: u8 cannot hold 256", Dtype::u8},
      {"1.0000000000000000001", ":1: column 1: i64 cannot hold", Dtype::i64},
      {"nan", ":1: column 1: i32 cannot hold nan", Dtype::i32},
      {{"\xff\xfe\x31\0", 4}, ": it is not UTF-8 text"},
      {"[0] 1\n[2] 3", ":2: [1] is missing from an array of shape [3]"},
      {"[0] 1\n[18446744073709551615] 3", ":2: [1] is missing"},
      {"[0][0] 1\n[0][1] 2\n[1][0] 3", ":3: [1][1] is missing"},
      {"[0] 1\n[1] 2\n[0] 3", ":3: [0] was given on line 1 already"},
      {"[0] 1\n[1][0] 2", ":2: this row's index is 2-dimensional"},
      {"[0] 1\n2", ":2: expected '[index] value'"},
      {"[0] 1 2", ":1: '1 2' is not a number"},
      {"[0][0][0][0][0][0][0][0][0] 1", ":1: it has more than the limit of 8 axes"},
  };
  for (const auto& [content, expected, dtype] : examples) {
    EXPECT_THAT(describe_file("t.csv", content, dtype),
                testing::StartsWith(fmt::format("t.csv{}", expected)));
  }
}

TEST(TableFile, TellsWhatItSkipped) {
  Scratch scratch;
  const auto file = open_array_file(scratch.write("t.csv", "Prices\n\na;b;\n# new\n1,5;2;\n"));
  EXPECT_EQ(fmt::to_string(fmt::join(file->notes(), "; ")),
            "skipped 1 empty column; skipped the header on lines 1 to 3; "
            "read commas as decimal marks; skipped 1 comment line; skipped 1 blank row");
  EXPECT_TRUE(open_array_file(scratch.write("t.csv", "1,2\n3,4\n"))->notes().empty());
}

TEST(TableFile, PointsOutWhatMayBeAHeaderOfNumbers) {
  Scratch scratch;
  const auto notes_on = [&](std::string_view content) {
    return open_array_file(scratch.write("t.csv", content))->notes();
  };
  for (const std::string_view content : {"0,1,2\n5,6,7\n", "0\n1.5\n2.0\n", "0\n5\n6\n"}) {
    EXPECT_THAT(notes_on(content), testing::ElementsAre(testing::HasSubstr("pandas")));
  }
  EXPECT_THAT(notes_on("0.0\n1.5\n2\n"), testing::IsEmpty());
}

TEST(TableFile, FitsShapesWithItsRowsAndColumns) {
  Scratch scratch;
  const auto fits = [&](std::string_view content, const Shape& shape) {
    const auto file = open_array_file(scratch.write("t.tsv", content));
    return refusal([&] { return file->source(Dtype::f32, shape, false); }) == "(accepted)";
  };
  constexpr std::string_view tall = "1 2\n3 4\n5 6\n7 8";
  EXPECT_TRUE(fits(tall, {4, 2}) && fits(tall, {2, 2, 2}));
  EXPECT_FALSE(fits(tall, {2, 4}) || fits(tall, {8}) || fits(tall, {3, 2}));
  EXPECT_TRUE(fits("1 2", {2}) && fits("1\n2", {2}) && fits("1\n2", {2, 1}) && fits("", {3, 0}));
  EXPECT_FALSE(fits("1\n2", {1, 2}) || fits("", {1}) || fits("[0] 1\n[1] 2", {2, 1}));
  EXPECT_EQ(open_array_file(scratch.write("t.csv", "1,2"))->shape(Dtype::f32, true), (Shape{1, 2}));
}

TEST(TableFile, KeepsOrderAndLineNumbersAcrossThreads) {
  std::string text = "a,b\n";
  std::vector<std::int32_t> values;
  for (std::int32_t row = 0; row < 100'000; ++row) {
    text += fmt::format("{},{}\n{}", row, -row, row % 1000 == 0 ? "\n" : "");
    values.insert(values.end(), {row, -row});
  }
  Scratch scratch;
  const auto file = open_array_file(scratch.write("t.csv", text));
  EXPECT_TRUE(read_file_bytes(*file, Dtype::i32, {100'000, 2}) == bytes_of_values(values));
  EXPECT_EQ(file->source(Dtype::i32, {100'000, 2}, false),
            file->source(Dtype::i32, {50'000, 2, 2}, false));
  EXPECT_EQ(describe_file("t.csv", text + "1,x\n" + text, Dtype::i32),
            "t.csv:100102: column 2: 'x' is not a number");
}

TEST(TableFile, AWideFirstRowDoesNotSizeTheArray) {
  std::string text;
  for (int column = 0; column < 300'000; ++column) text += "1,";
  for (int row = 0; row < 300'000; ++row) text += "1\n";
  EXPECT_EQ(describe_file("t.csv", text, Dtype::f64),
            "t.csv:2: this row has 1 column, but line 1 has 300001");
}

TEST(TableFile, AnyDialectReadsBack) {
  EXPECT_TRUE(rc::check([] {
    const char separator = std::string_view(",;\t ")[pick_between(0, 3)];
    const std::string_view quote = pick_between(0, 1) == 0 ? "" : "\"";
    const std::string_view line_end = pick_between(0, 1) == 0 ? "\n" : " \r\n\r\n";
    const Shape shape = {pick_between(1, 5), pick_between(2, 5)};
    std::string text;
    for (std::uint64_t column = 0; column < shape[1]; ++column) {
      text += fmt::format("x{}{}", column, column + 1 < shape[1] ? separator : '\n');
    }
    if (pick_between(0, 1) == 0) text.clear();
    std::vector<double> values(element_count(shape));
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = (static_cast<double>(pick_between(0, 2'000'000)) - 1e6) / 1000;
      std::string digits = fmt::format("{}", values[i]);
      if (separator == ';') std::ranges::replace(digits, '.', ',');
      text += fmt::format("{0}{1}{0}{2}", quote, digits,
                          (i + 1) % shape[1] == 0 ? line_end : std::string_view(&separator, 1));
    }
    Scratch scratch;
    const auto file = open_array_file(scratch.write("t.csv", text));
    return read_file_bytes(*file, Dtype::f64, shape) == bytes_of_values(values);
  }));
}

}  // namespace
}  // namespace gridrun::test
