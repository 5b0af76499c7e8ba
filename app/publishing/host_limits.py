"""What free hosts take: Cloudflare Pages limits the files, and GitHub Pages the whole."""

import os
from collections.abc import Iterator
from pathlib import Path

from app.publishing.folder import OWN

MOST_FILES, MOST_FILE_BYTES, MOST_BYTES = 20_000, 25 << 20, 10**9
_NEAR = 0.8


def host_warnings(folder: Path, full_seasons: int | None) -> list[str]:
    sizes = dict(_sizes(str(folder)))
    total, largest = sum(sizes.values()), max(sizes, key=sizes.__getitem__)
    remedy = "" if full_seasons == 1 else " LEAGUE_PUBLISH_FULL_SEASONS=1 keeps older seasons short."
    warnings = []
    if len(sizes) >= _NEAR * MOST_FILES:
        warnings.append(f"The site has {len(sizes):,} files, and Cloudflare Pages takes {MOST_FILES:,}.{remedy}")
    if total >= _NEAR * MOST_BYTES:
        warnings.append(f"The site has {total / 1e6:,.0f} MB, and GitHub Pages takes {MOST_BYTES / 1e6:,.0f}.{remedy}")
    if sizes[largest] > MOST_FILE_BYTES:
        warnings.append(f"{largest} is over the {MOST_FILE_BYTES >> 20} MiB that Cloudflare Pages takes in one file.")
    return warnings


def _sizes(folder: str) -> Iterator[tuple[str, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path, entry.stat(follow_symlinks=False).st_size
            elif entry.name not in (OWN, ".git"):
                yield from _sizes(entry.path)
