from offline.features.table import FUNCTIONS


def test_every_function_of_the_table_is_listed(goexplore):
    listed = goexplore("functions", "--json").json["functions"]
    assert [row["usage"].split("(")[0] for row in listed] == list(FUNCTIONS)
    assert {"usage": "sma(x, n)", "meaning": "The mean of the last `n` values.", "flips": False} in listed


def test_a_word_narrows_the_list(goexplore):
    said = goexplore("functions", "--like", "Commodity").out
    assert said == "cci(n)  The commodity channel index of the typical price, as the terminal's. It flips.\n"
    assert "No function" in goexplore("functions", "--like", "tomorrow").out
