"""Points as prepared text files, so that no peer pays for making or formatting its strings."""

from pathlib import Path

from bench import paths, points

POINTS_PER_FILE = 100_000


def folder_with(count: int) -> Path:
    """Returns a folder whose files hold the first `count` points, one "x,y" a line.

    The peers read in parallel by file, hence many files. Folders share them by hard links.
    """
    parts = paths.CACHE / "points/parts"
    folder = paths.CACHE / "points" / str(count)
    parts.mkdir(parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    for start, stop in points.spans(count, POINTS_PER_FILE):
        part = parts / f"{start}-{stop}.txt"
        if not part.exists():
            draft = part.with_suffix(".draft")
            draft.write_text("\n".join(points.strings(start, stop)) + "\n")
            draft.rename(part)
        if not (folder / part.name).exists():
            (folder / part.name).hardlink_to(part)
    return folder


def file_with(count: int) -> Path:
    """Returns one file with the first `count` points."""
    file = paths.CACHE / f"points/{count}.txt"
    if not file.exists():
        parts = sorted(folder_with(count).iterdir(), key=lambda part: int(part.name.split("-")[0]))
        draft = file.with_suffix(".draft")
        with draft.open("wb") as joined:
            joined.writelines(map(Path.read_bytes, parts))
        draft.rename(file)
    return file
