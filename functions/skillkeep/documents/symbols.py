"""What the symbol fonts draw. Files store such a symbol as the code of a letter."""

_GREEK = zip("abcdefghiklmnopqrstuwxyzDFGLPQSWY", "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΨ", strict=True)
# These fonts draw signs in the places of other characters.
_SYMBOLS = {
    "Symbol": {ord(latin): greek for latin, greek in _GREEK}
    | {code: chr(code) for code in b" !#%&()+,./0123456789:;<=>?[]"}
    | {0x2D: "−", 0xA3: "≤", 0xA5: "∞", 0xAC: "←", 0xAE: "→", 0xB0: "°", 0xB1: "±", 0xB3: "≥"}
    | {0xB4: "×", 0xB7: "•", 0xB8: "÷", 0xB9: "≠", 0xBB: "≈", 0xD2: "®", 0xD3: "©", 0xD4: "™"},
    "Wingdings": {0x6F: "☐", 0x71: "☐", 0x72: "☐", 0xA8: "☐", 0x78: "☒", 0xFD: "☒", 0xFE: "☑"}
    | {0xFB: "✗", 0xFC: "✓", 0xDF: "←", 0xE0: "→", 0xE8: "→", 0xA7: "▪", 0x4A: "☺", 0x4C: "☹"},
    "Wingdings 2": {0x4F: "✗", 0x50: "✓", 0x51: "☒", 0x52: "☑", 0x53: "☒", 0x54: "☒", 0xA3: "☐"},
}
_PRIVATE_PAGE = 0xF0


def symbol(font: str, code: int) -> str | None:
    """Returns the character that a font draws for a code, or None if that is not known."""
    if is_for_symbols(font) or code >> 8 == _PRIVATE_PAGE:
        return _SYMBOLS.get(font, {}).get(code & 0xFF)
    return chr(code)


def is_for_symbols(font: str) -> bool:
    return font in _SYMBOLS or "dings" in font
