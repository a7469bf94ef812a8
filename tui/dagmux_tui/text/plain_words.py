"""Plain words on screen for those of dagmux's own phrases that scripts read in its JSON."""

_PHRASES = {
    "outside its territory": "outside its listed files",
    "outside your territory": "outside your listed files",
    "The territory of": "The list of files of",
    "Its territory is now": "Its files are now",
    "waits at Gate 1": "waits for you to start it",
    "has not passed Gate 1": "has not been started",
    "Merges by rung": "Merges by method",
}


def in_plain_words(text: str) -> str:
    for phrase, plainer in _PHRASES.items():
        text = text.replace(phrase, plainer)
    return text
