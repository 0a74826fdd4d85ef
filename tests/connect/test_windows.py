"""Command lines for Windows, which are plain text and so can be checked anywhere."""

import pytest

from mcp_audit.connect.processes import windows_command_line


def test_a_program_gets_ordinary_quoting():
    assert windows_command_line(r"C:\My Tools\node.exe", ["a&b", "c d"]) == r'"C:\My Tools\node.exe" a&b "c d"'


@pytest.mark.parametrize(
    ("argument", "escaped"),
    [("a&b", "a^^^&b"), ("%PATH%", "^^^%PATH^^^%"), ('a"b', r'a\^^^"b'), ("dir\\", "dir\\\\"), ("", "")],
)
def test_a_shim_gets_its_arguments_escaped_for_both_readings(argument, escaped):
    line = windows_command_line(r"C:\My Tools\npx.CMD", [argument])
    assert line == rf'cmd.exe /d /s /c "C:\My^ Tools\npx.CMD ^^^"{escaped}^^^""'
