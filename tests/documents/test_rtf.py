import pytest

from support.documents import lines, reading

FONTS = r"{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}{\f2\fcharset2{\*\panose 05}Wingdings;}"
FONTS += r"{\f3\fcharset128 Mincho;}}{\colortbl;\red0;}{\info{\title secret}}"


def rtf(body):
    return rf"{{\rtf1\ansi\ansicpg1252\deff0{FONTS}{body}}}".encode("latin-1")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"\'80 5\par {\f1 \'c4\'e0} {\f3 \'93\'fa\'96\'7b} Größe", ["€ 5", "Да 日本 Größe"]),
        (r"\u8364\'80 \uc0\u8364 x\uc1\u-10179?\u-8704?", ["€ €x😀"]),
        (r"a\{b\}\\ re\-im\~x", ["a{b}\\ reim\xa0x"]),
        (r"\strike 30\strike0 60 \strike no\plain  10{\super 6}", ["~~30~~60 ~~no~~ 10^6"]),
        (r"{\f2 \'fe} Yes {\f2 \u-3928?} No", ["☑ Yes ☐ No"]),
        (r"10{\*\updnprop8000}\up8 6\up0  m", ["10^6 m"]),
        (r"{\listtext 1.\tab}Scope\par", ["1.\tScope"]),
        (
            r"\trowd\intbl a\par b\cell\cell 5\cell\row\pard After\par End",
            ["| a b |  | 5 |", "After", "End"],
        ),
        (
            r'{\field{\*\fldinst HYPERLINK "https://a.b"}{\fldrslt here}} and there',
            ["here (https://a.b) and there"],
        ),
        (r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\ffres1}}}{\fldrslt}} Yes", ["☒ Yes"]),
        (r'5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f2}}g', ["5 μg"]),
        (
            r"Plan: {\field{\*\fldinst FORMDROPDOWN{\*\formfield{\ffres1{\*\ffl Basic}"
            r"{\*\ffl Plus}}}}{\fldrslt}}",
            ["Plan: Plus"],
        ),
        (
            r"{\header DRAFT\par}Fee{\super\chftn{\*\footnote Net.}}{\*\annotation Why?}",
            ["[Header: DRAFT]", "Fee [Note: Net.] [Comment: Why?]"],
        ),
        (
            r"{\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt Urgent}}{\shprslt Urgent}}",
            ["[Text box: Urgent]"],
        ),
    ],
)
def test_it_reads_as_it_is_shown(body, text):
    assert (lines("a.rtf", rtf(body)), reading("a.rtf", rtf(body)).notes) == (text, [])


@pytest.mark.parametrize(
    ("middle", "note"),
    [
        (r"{\v or 700{\footnote secret}}", "Hidden text"),
        (r"\v or 700\v0 ", "Hidden text"),
        (r"{\deleted 700\par}", "tracked changes"),
        (r"{\*\shppict{\pict\bin3 }}}}}{\nonshppict{\pict 00}}", "Pictures are not read (1)"),
    ],
)
def test_what_is_left_out_is_noted(middle, note):
    result = reading("a.rtf", rtf(f"Price {middle}900"))
    assert (result.text, [note in one for one in result.notes]) == ("Price 900\n", [True])


def test_a_file_that_is_cut_short_says_so():
    result = reading("a.rtf", rtf(r"One\par Two")[:-2])
    assert (result.text, result.notes) == ("One\nTw\n", ["It is cut short, so its end is missing."])
