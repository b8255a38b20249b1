"""Songs whose tags test text overflow and HTML escaping."""

LONG_TAG_SONG = {
    "uri": "odd/long.flac",
    "title": "Concerto for Two Violins, Strings and Continuo in D minor: II. Largo ma non tanto (Live, 2011 Remaster)",
    "artist": "The Academy of Extraordinarily Long Ensemble Names and Its Chorus",
    "album": "Donaudampfschifffahrtsgesellschaftskapitänskonzertmitschnittesammlung, Volume One",
}
MARKUP_SONG = {
    "uri": "odd/50% #1 & more?.flac",
    "title": '<img src=x onerror="document.title=1"> Zebra',
    "artist": "<b>Bold</b> & 坂本",
    "album": "</title><script>&amp;",
}
