"""Columns that are lined up by runs of spaces or tabs."""


def squeeze(text: bytes, delimiter: str) -> bytes:
    """Make each run outside quotes one delimiter, and take those at the ends of a line away."""
    gap = delimiter.encode()
    # R writes a quote within a cell with a backslash before it.
    parts = (b"\n" + text.replace(b'\\"', b'""').replace(b"\r\n", b"\n")).split(b'"')
    outside = b'"'.join(parts[::2]).replace(b"\t", gap)
    while gap * 2 in outside:
        outside = outside.replace(gap * 2, gap)
    parts[::2] = outside.replace(b"\n" + gap, b"\n").replace(gap + b"\n", b"\n").split(b'"')
    return b'"'.join(parts)[1:]
