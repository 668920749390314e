"""One picture, saved in many forms, must reach the model as the same pixels."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from attr_eval import evaluate
from attr_eval.errors import StimulusError
from attr_eval.stimuli.pixels import decode_image, read_image
from attr_eval.stimuli.sources import open_photos, open_stimuli


def picture(top_left):
    pixels = np.full((64, 64, 3), 255, dtype=np.uint8)
    pixels[:16, :32], pixels[32:, 16:48] = top_left, 64
    return pixels


COLORED, GRAY = picture((200, 30, 30)), picture(160)


def with_clear_background(pixels):
    clear = (pixels == 255).all(axis=2, keepdims=True)
    return Image.fromarray(np.dstack([pixels * ~clear, 255 * ~clear]).astype(np.uint8))


def profile(space, gamma, *primaries):
    """A minimal ICC profile of a display, with a pure power law."""

    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(v * 65536) for v in values))

    curve = b"para" + bytes(8) + struct.pack(">i", round(gamma * 65536))
    tags = {b"wtpt": xyz(D50)} | ({} if primaries else {b"kTRC": curve})
    for letter, primary in zip((b"r", b"g", b"b"), primaries, strict=False):
        tags |= {letter + b"XYZ": xyz(primary), letter + b"TRC": curve}
    return icc(b"mntr", space, b"XYZ ", tags)


def icc(kind, space, connection, tags):
    table, body = struct.pack(">I", len(tags)), b""
    for name, data in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(body), len(data))
        body += data
    header = struct.pack(">I4xI", 128 + len(table + body), 0x02400000) + kind + space + connection
    return (header + bytes(12) + b"acsp").ljust(128, b"\0") + table + body


def gray_inks():
    """A CMYK profile in which anything short of all four inks prints L* = 50: 119 in sRGB."""
    ramp, identity = bytes(range(256)), struct.pack(">9i", *(65536 * np.eye(3, dtype=int)).flat)
    corners = b"\xff\x80\x80" + b"\x80\x80\x80" * 14 + b"\0\x80\x80"
    table = b"mft1\0\0\0\0\4\3\2\0" + identity + ramp * 4 + corners + ramp * 3
    return icc(b"prtr", b"CMYK", b"Lab ", {b"A2B0": table})


def linear(pixels):
    """The light that sRGB levels stand for, by IEC 61966-2-1."""
    level = pixels / 255
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def encoded(pixels, gamma):
    return np.rint(255 * linear(pixels) ** (1 / gamma)).astype(np.uint8)


D50 = (0.9642, 1, 0.8249)
RED, GREEN, BLUE = (0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)
# The same colors, stored as blue, green and red with a gamma of 1.8.
BGR, AS_BGR = (
    encoded(COLORED, 1.8)[..., ::-1],
    {"icc_profile": profile(b"RGB ", 1.8, BLUE, GREEN, RED)},
)
DARKER, AS_DARKER = encoded(GRAY, 1.8), {"icc_profile": profile(b"GRAY", 1.8)}
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
INKED = np.where((GRAY < 255), 119, 255).astype(np.uint8)
CMYK = Image.fromarray(np.where(GRAY < 255, 0, GRAY).astype(np.uint8)).convert("CMYK")
# Orientation 6, and XResolution written as text.
ODD_TAGS = struct.pack("<HHI4s", 274, 3, 1, b"\6") + struct.pack("<HHI4s", 282, 2, 3, b"72")
ODD_EXIF = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + ODD_TAGS + bytes(4)


def lying_down():
    exif = Image.Exif()
    exif[0x0112] = 6  # To be shown turned a quarter clockwise.
    return Image.fromarray(np.rot90(COLORED)), {"exif": exif}


FORMS = {
    "plain.png": (COLORED, Image.fromarray(COLORED), {}),
    "plain.jpg": (COLORED, Image.fromarray(COLORED), {}),
    "plain.webp": (COLORED, Image.fromarray(COLORED), {}),
    "clear.png": (COLORED, with_clear_background(COLORED), {}),
    "clear.webp": (COLORED, with_clear_background(COLORED), {"lossless": True}),
    "palette.png": (COLORED, Image.fromarray(COLORED).quantize(4), {}),
    "clear_palette.png": (COLORED, with_clear_background(COLORED).quantize(4), {}),
    "cmyk.jpg": (COLORED, Image.fromarray(COLORED).convert("CMYK"), {}),
    "turned.jpg": (COLORED, *lying_down()),
    "turned.png": (COLORED, *lying_down()),
    "turned.webp": (COLORED, *lying_down()),
    "gray.png": (GRAY, Image.fromarray(GRAY[..., 0]), {}),
    "clear_gray.png": (GRAY, with_clear_background(GRAY).convert("LA"), {}),
    "deep.png": (GRAY, Image.fromarray(GRAY[..., 0].astype(np.uint16) * 257), {}),
    "plain.avif": (COLORED, Image.fromarray(COLORED), {"subsampling": "4:4:4"}),
    "turned.avif": (COLORED, lying_down()[0], {**lying_down()[1], "subsampling": "4:4:4"}),
    "turned.tiff": (COLORED, *lying_down()),
    "odd_exif.jpg": (COLORED, lying_down()[0], {"exif": ODD_EXIF}),
    "odd_exif.png": (COLORED, lying_down()[0], {"exif": ODD_EXIF}),
    "junk_exif.png": (COLORED, Image.fromarray(COLORED), {"exif": b"Exif\0\0junk junk"}),
    "short_exif.webp": (COLORED, Image.fromarray(COLORED), {"exif": b"II*\0\1", "lossless": True}),
    "profile.png": (COLORED, Image.fromarray(BGR), AS_BGR),
    "profile.jpg": (COLORED, Image.fromarray(BGR), AS_BGR),
    "profile_clear.png": (COLORED, with_clear_background(BGR), AS_BGR),
    "profile_palette.png": (COLORED, with_clear_background(BGR).quantize(4), AS_BGR),
    "profile_gray.png": (GRAY, Image.fromarray(DARKER[..., 0]), AS_DARKER),
    "profile_clear_gray.png": (GRAY, with_clear_background(DARKER).convert("LA"), AS_DARKER),
    "profile_deep.png": (GRAY, Image.fromarray(DARKER[..., 0].astype(np.uint16) * 257), AS_DARKER),
    "profile_cmyk.tiff": (INKED, CMYK, {"icc_profile": gray_inks()}),
    "stale_profile.png": (COLORED, Image.fromarray(COLORED), {"icc_profile": gray_inks()}),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_reaches_the_model_as_the_same_pixels(tmp_path, name):
    expected, image, settings = FORMS[name]
    lossy = {} if name.endswith("tiff") else {"quality": 98, "subsampling": 0}
    image.save(tmp_path / name, **lossy | settings)
    [received] = (image for image in shown_beside_others(tmp_path, name) if image.width == 64)
    assert (received.mode, received.info) == ("RGB", {})
    error = np.abs(np.asarray(received).astype(int) - expected)
    if name.endswith(("png", "tiff")):
        assert error.max() <= (1 if name.startswith("profile") else 0)
    else:
        assert error.mean() <= 1.5


def shown_beside_others(folder, name):
    lines = ["path,class,color", f"{name},cup,red"]
    for number in range(3):
        Image.new("RGB", (5, 5), (number, 0, 9)).save(folder / f"{number}.png")
        lines.append(f"{number}.png,cup,blue")
    (folder / "set.csv").write_text("\n".join(lines))
    seen = {}

    class Spy:
        def encode_images(self, images):
            seen.update({image.tobytes(): image for image in images})
            return np.array([[*image.getpixel((0, 0)), image.width] for image in images], float)

    evaluate(Spy(), stimuli=folder / "set.csv")
    return seen.values()


@pytest.mark.parametrize("damaged", [b"junk", SRGB[:200], icc(b"mntr", b"RGB ", b"XYZ ", {})])
def test_an_image_with_a_damaged_profile_is_refused_by_name(tmp_path, damaged):
    Image.fromarray(COLORED).save(tmp_path / "odd.png", icc_profile=damaged)
    with pytest.raises(StimulusError, match=r"odd\.png .*color profile cannot be read"):
        shown_beside_others(tmp_path, "odd.png")


def opened(folder, open_images=open_stimuli):
    rows = [f"{path.name},{path.name}" for path in folder.iterdir() if path.suffix != ".csv"]
    (folder / "set.csv").write_text("\n".join(["path,class", *rows]))
    return {image.name: image for image in open_images(str(folder / "set.csv")).images}


def test_copies_share_a_picture_and_nothing_else_does(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    original = Image.fromarray(noise)
    original.save(tmp_path / "copy.bmp")
    original.save(tmp_path / "copy.webp", lossless=True)
    original.save(tmp_path / "copy_srgb.png", icc_profile=SRGB)
    Image.fromarray(np.rot90(noise)).save(tmp_path / "copy_turned.png", **lying_down()[1])
    Image.fromarray(noise.reshape(32, 128, 3)).save(tmp_path / "reshaped.png")
    # At an eighth of their size, which a JPEG decoder can skip to, these two are the same gray.
    stripes = np.tile(np.array([100, 156], np.uint8), (64, 32))
    Image.fromarray(stripes).save(tmp_path / "upright.jpg")
    Image.fromarray(stripes.T).save(tmp_path / "level.jpg")
    images = opened(tmp_path)
    assert len({image.digest for image in images.values()}) == 7
    assert len({images[name].picture for name in images if name.startswith("copy")}) == 1
    assert len({image.picture for image in images.values()}) == 4


def test_only_oblong_stimuli_are_padded(tmp_path):
    for size in [(8, 8), (8, 9), (9, 8), (9, 9)]:
        Image.new("RGB", size).save(tmp_path / "{}x{}.png".format(*size))
    assert {n for n, image in opened(tmp_path).items() if image.padded} == {"8x9.png", "9x8.png"}
    assert not any(image.padded for image in opened(tmp_path, open_photos).values())


def test_a_model_is_shown_the_whole_of_an_oblong_image(tmp_path):
    Image.fromarray(COLORED[16:48, :]).save(tmp_path / "wide.png")
    [received] = (image for image in shown_beside_others(tmp_path, "wide.png") if image.width == 64)
    expected = np.pad(COLORED[16:48], ((16, 16), (0, 0), (0, 0)), constant_values=255)
    assert np.array_equal(received, expected)


def squared(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return np.asarray(decode_image(file.getvalue(), "a strip", square=True))


def test_padding_continues_the_background_and_keeps_the_picture():
    expected = np.full((30, 30, 3), (10, 90, 200), np.uint8)
    expected[12:18, :7] = 255  # An object at the edge, which a crop would lose.
    assert np.array_equal(squared(expected[10:20]), expected)


def test_a_long_strip_does_not_pad_to_gigabytes():
    assert squared(np.zeros((2, 100_000, 3), np.uint8)).shape == (2048, 2048, 3)


def png(width, height, depth, kind, rows):
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def test_sixteen_bit_color(tmp_path):
    rows = b"".join(
        b"\0" + (row.astype(np.uint16) * 257).astype(">u2").tobytes() for row in COLORED
    )
    (tmp_path / "deep.png").write_bytes(png(64, 64, 16, 2, rows))
    assert np.array_equal(read_image(tmp_path / "deep.png"), COLORED)


@pytest.mark.parametrize("side", [9_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "huge.png").write_bytes(png(side, side, 8, 2, b""))
    with pytest.raises(StimulusError, match="over 80,000,000 pixels"):
        read_image(tmp_path / "huge.png")
