"""A game's card in the gallery: one line of HTML, which gallery_head.html styles and searches."""

from html import escape
from urllib.parse import quote

from heatmap.titles import Titles


def game_card(titles: Titles, source: str, plies: int, gif: str | None) -> str:
    picture = ""
    if gif:
        url, players = quote(gif), escape(f"{titles.white} vs {titles.black}")
        image = f'<img src="{url}" alt="Control heatmap of {players}" loading="lazy"/>'
        picture = f'<a href="{url}">{image}</a>'
    length = f"{plies} {'ply' if plies == 1 else 'plies'}"
    return f"<article>{picture}{_text(titles, titles.details, f'{source} · {length}')}</article>"


def bad_game_card(titles: Titles, source: str, error: str, index: int) -> str:
    return f'<article class="bad" id="game-{index + 1}">{_text(titles, error, source)}</article>'


def _text(titles: Titles, *lines: str) -> str:
    heading = f"<h2><bdi>{escape(titles.white)}</bdi> vs <bdi>{escape(titles.black)}</bdi></h2>"
    return heading + "".join(f"<p>{escape(line)}</p>" for line in lines if line)
