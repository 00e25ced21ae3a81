"""What the sandbox has. Its Dockerfile and requirements.txt install these."""

# Each with the Debian packages that install it.
PROGRAMS = {
    "soffice": "libreoffice-writer libreoffice-calc libreoffice-impress",
    "pdftotext": "poppler-utils",
    "pdftoppm": "poppler-utils",
    "tesseract": "tesseract-ocr",
    "pandoc": "pandoc",
    "dot": "graphviz",
    "git": "git",
    "node": "nodejs",
}
