"""Edge-case tags with their expected transcripts, which are model-labelled."""

from patsd.library import Song

# title tag, artist tag, expected title, expected artist
_TAGS = [
    ("So What", "Davis, Miles", "So What", "Miles Davis"),
    ("Come Together (2009 Remaster)", "Beatles, The", "Come Together", "The Beatles"),
    ("Sonata Op. 27 No. 2", "Daniel Barenboim", "Sonata opus 27 number 2", "Daniel Barenboim"),
    ("Another Brick in the Wall, Pt. II", "Pink Floyd", "Another Brick in the Wall part 2", "Pink Floyd"),
    ("Get Lucky (feat. Pharrell Williams) - Radio Edit", "Daft Punk", "Get Lucky", "Daft Punk"),
    ("1979", "The Smashing Pumpkins", "1979", "The Smashing Pumpkins"),
    ("September", "Earth, Wind & Fire", "September", "Earth Wind and Fire"),
    ("Back in Black", "AC/DC", "Back in Black", "AC DC"),
    ("Losing My Religion", "R.E.M.", "Losing My Religion", "REM"),
    ("The Thrill Is Gone", "B.B. King", "The Thrill Is Gone", "BB King"),
    ("Sweet Child O' Mine", "Guns N' Roses", "Sweet Child of Mine", "Guns and Roses"),
    ("HUMBLE.", "Kendrick Lamar", "Humble", "Kendrick Lamar"),
    ("Just Give Me a Reason", "P!nk ft. Nate Ruess", "Just Give Me a Reason", "Pink"),
    ("Praise the Lord", "A$AP Rocky", "Praise the Lord", "ASAP Rocky"),
    ("Mrs. Robinson", "Simon & Garfunkel", "Mrs Robinson", "Simon and Garfunkel"),
    ("St. Thomas", "Rollins, Sonny", "St Thomas", "Sonny Rollins"),
    ("Prelude in C# Minor", "Sergei Rachmaninoff", "Prelude in C sharp minor", "Sergei Rachmaninoff"),
    (
        "Symphony No. 7 in A Major: II. Allegretto",
        "Berlin Philharmonic",
        "Symphony number 7 in A major",
        "Berlin Philharmonic",
    ),
    (
        "(I Can't Get No) Satisfaction - Mono Version",
        "The Rolling Stones",
        "I Can't Get No Satisfaction",
        "The Rolling Stones",
    ),
    ("Dancing Queen", "ABBA", "Dancing Queen", "ABBA"),
    ("With or Without You - Remastered 2007", "U2", "With or Without You", "U2"),
    ("Crazy in Love", "Beyoncé feat. JAY-Z", "Crazy in Love", "Beyonce"),
    ("Just the Two of Us", "Grover Washington, Jr.", "Just the Two of Us", "Grover Washington Junior"),
    ("Summer of '69", "Bryan Adams", "Summer of 69", "Bryan Adams"),
    ("Mambo #5", "Lou Bega", "Mambo number 5", "Lou Bega"),
    ("No Woman, No Cry [Live]", "Bob Marley & The Wailers", "No Woman No Cry", "Bob Marley and the Wailers"),
    ("Take Five", "The Dave Brubeck Quartet", "Take Five", "The Dave Brubeck Quartet"),
    ("Still D.R.E.", "Dr. Dre", "Still DRE", "Dr Dre"),
    ("Ain't No Sunshine", "BILL WITHERS", "Ain't No Sunshine", "Bill Withers"),
    ("", "Nina Simone", "Feeling Good", "Nina Simone"),
]


def create_song(title, artist):
    sort_tag = {"_artist_sort": (artist,)} if artist in ("Davis, Miles", "Rollins, Sonny") else {}
    return Song("music/07_feeling_good.flac", {"title": (title,), "artist": (artist,), **sort_tag})


ANNOUNCEMENTS = [(create_song(title, artist), *expected) for title, artist, *expected in _TAGS]
