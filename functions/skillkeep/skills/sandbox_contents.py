"""What the sandbox has. Its Dockerfile and requirements.txt install these."""

import platform
import sys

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

VERSIONS = {
    "cffi": "2.1.1",
    "charset-normalizer": "3.5.3",
    "cloudpickle": "3.1.3",
    "contourpy": "1.3.3",
    "cryptography": "51.0.1",
    "cycler": "0.12.1",
    "defusedxml": "0.7.1",
    "et-xmlfile": "2.0.0",
    "fonttools": "4.69.1",
    "formulaic": "1.2.2",
    "interface-meta": "2.0.1",
    "joblib": "1.6.0",
    "kiwisolver": "1.5.1",
    "lxml": "6.2.1",
    "matplotlib": "3.11.2",
    "mpmath": "1.3.0",
    "narwhals": "2.31.0",
    "numpy": "2.4.6",
    "openpyxl": "3.1.5",
    "packaging": "26.4",
    "pandas": "3.1.2",
    "patsy": "1.0.3",
    "pdf2image": "1.17.1",
    "pdfminer-six": "20260107",
    "pdfplumber": "0.11.11",
    "pillow": "13.0.0",
    "pyarrow": "27.0.0",
    "pycparser": "3.12",
    "pyparsing": "3.3.4",
    "pypdf": "7.4.2",
    "pypdfium2": "5.16.1",
    "pytesseract": "0.3.13",
    "python-dateutil": "4.0.0",
    "python-docx": "1.2.0",
    "python-pptx": "1.0.2",
    "pyyaml": "6.0.5",
    "reportlab": "5.2.0",
    "scikit-learn": "1.9.1",
    "scipy": "1.17.1",
    "seaborn": "0.13.2",
    "statsmodels": "0.15.0",
    "sympy": "1.14.0",
    "threadpoolctl": "3.8.0",
    "typing-extensions": "4.16.0",
    "tzdata": "2026.6",
    "wrapt": "2.5.2",
    "xlrd": "2.0.2",
    "xlsxwriter": "3.3.7",
}
# The model is told of these. The others come with them.
LIBRARIES = ["pandas", "numpy", "scipy", "statsmodels", "scikit-learn", "sympy", "pyarrow"]
LIBRARIES += ["matplotlib", "seaborn", "pillow", "openpyxl", "xlsxwriter", "xlrd", "python-docx"]
LIBRARIES += ["python-pptx", "pypdf", "pdfplumber", "pypdfium2", "pdf2image", "reportlab"]
LIBRARIES += ["pytesseract", "pyyaml", "lxml", "defusedxml", "cryptography"]
_IMPORTED_AS = {
    "fonttools": ["fontTools"],
    "matplotlib": ["matplotlib", "mpl_toolkits", "pylab"],
    "pdfminer-six": ["pdfminer"],
    "pillow": ["PIL"],
    "python-dateutil": ["dateutil"],
    "python-docx": ["docx"],
    "python-pptx": ["pptx"],
    "pyyaml": ["yaml"],
    "scikit-learn": ["sklearn"],
}
MODULES = [one for name in VERSIONS for one in _IMPORTED_AS.get(name, [name.replace("-", "_")])]


def how_to_install(programs: list[str]) -> str:
    packages = dict.fromkeys(PROGRAMS.get(name, name) for name in programs)
    return f"On Debian or Ubuntu: sudo apt-get install {' '.join(packages)}"


def python_and_machine() -> str:
    """Names what a wheel must fit. The workers have the sandbox's, on AWS and on the dev server."""
    return f"Python {sys.version_info.major}.{sys.version_info.minor} on {platform.machine()}"
