from qednet.cli.console import print_grid


def test_a_grid_aligns_characters_of_double_width(capsys):
    print_grid([["Class", "Rows"], ["猫", "7"], ["eel", "1,000"]])
    assert capsys.readouterr().out == "\nClass   Rows\n猫         7\neel    1,000\n"
