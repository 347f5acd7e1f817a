"""Image writers that follow the formats' specifications, independently of the tested decoders."""

import struct
import zlib

import numpy as np
import tifffile


def write_pfm(path, values, header_scale=-1.0, newline="\n"):
    header = newline.join(["Pf", f"{values.shape[1]} {values.shape[0]}", str(header_scale), ""])
    samples = values[::-1].astype("<f4" if header_scale < 0 else ">f4")
    path.write_bytes(header.encode() + samples.tobytes())


def write_netpbm(path, values, maximum, plain=False):
    values = np.round(values).astype(">u2" if maximum > 255 else "u1")
    magic = 2 + (values.ndim == 3) + (0 if plain else 3)
    header = f"P{magic}\n# a comment\n{values.shape[1]} {values.shape[0]}\n{maximum}\n"
    samples = " ".join(map(str, values.ravel())).encode() if plain else values.tobytes()
    path.write_bytes(header.encode() + samples)


def write_png(path, values, bit_depth=8, palette=None):
    """Write `values` to a PNG file as grey or RGB with optional alpha, or as `palette` indices."""

    def encode_chunk(kind, data):
        checksum = struct.pack(">I", zlib.crc32(kind + data))
        return struct.pack(">I", len(data)) + kind + data + checksum

    values = np.atleast_3d(np.round(values)).astype(">u2" if bit_depth == 16 else "u1")
    height, width, channel_count = values.shape
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channel_count] if palette is None else 3
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + encode_chunk(
            b"IHDR", struct.pack(">IIBBBBB", width, height, bit_depth, colour_type, 0, 0, 0)
        )
        + (b"" if palette is None else encode_chunk(b"PLTE", np.asarray(palette, "u1").tobytes()))
        + encode_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in values), 1))
        + encode_chunk(b"IEND", b"")
    )


def write_tiff(path, values, dtype, **options):
    photometric = "rgb" if values.ndim == 3 else "minisblack"
    tifffile.imwrite(path, np.round(values).astype(dtype), photometric=photometric, **options)
