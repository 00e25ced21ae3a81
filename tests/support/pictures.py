import base64
import io
import struct
import textwrap
import zlib

from PIL import Image, ImageDraw


def picture(colour="red", size=(40, 20), format_="PNG", **options):
    Image.new("RGB", size, colour).save(data := io.BytesIO(), format_, **options)
    return data.getvalue()


def picture_of(text):
    drawn = Image.new("RGB", (1400, 700), "white")
    ImageDraw.Draw(drawn).text((20, 20), textwrap.fill(text, 60), "black", font_size=40, spacing=16)
    drawn.save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def bomb():
    """A PNG that says it has ten thousand million pixels."""
    small = picture()
    header = b"IHDR" + struct.pack(">II", 100_000, 100_000) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def attached(name, data):
    return {"name": name, "base64": base64.b64encode(data).decode()}


def seen_in(request):
    """The pictures among the results that a request to the model ends with."""
    results = (block.get("toolResult", {}) for block in request["messages"][-1]["content"])
    images = [one["image"] for result in results for one in result.get("content", [])[1:]]
    return [Image.open(io.BytesIO(base64.b64decode(one["source"]["bytes"]))) for one in images]
