-- Format 1, of patsd 0.1.0, refers to songs by URI.

CREATE TABLE contexts (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,  -- the case-folded name
    limits TEXT                -- JSON
);
CREATE TABLE signals (
    id INTEGER PRIMARY KEY,
    context INTEGER NOT NULL REFERENCES contexts ON DELETE CASCADE,
    uri TEXT NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,       -- Unix seconds, only for reports: id gives the order, as a Pi has no real-time clock
    deed INTEGER,              -- the feedback batch; NULL for implicit feedback
    picked INTEGER NOT NULL DEFAULT 0  -- 1 on the play of a song that patsd picked
);
CREATE INDEX signals_by_context ON signals (context);
CREATE INDEX signals_by_uri ON signals (uri);
CREATE INDEX signals_by_deed ON signals (context, deed) WHERE deed IS NOT NULL;
CREATE TABLE bans (kind TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, value));
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);  -- JSON
CREATE TABLE ratings (
    id INTEGER PRIMARY KEY,
    context INTEGER NOT NULL REFERENCES contexts ON DELETE CASCADE,
    name TEXT,                 -- of the stored playlist or file that it came from
    good INTEGER NOT NULL
);
CREATE TABLE rated_songs (
    rating INTEGER NOT NULL REFERENCES ratings ON DELETE CASCADE,
    place INTEGER NOT NULL,
    uri TEXT NOT NULL,
    PRIMARY KEY (rating, place)
) WITHOUT ROWID;
CREATE INDEX rated_songs_by_uri ON rated_songs (uri);
CREATE TABLE attributes (      -- one row per song and source, except MPD
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- a row is replaced, never updated, so a higher id marks a change
    uri TEXT NOT NULL,
    source TEXT NOT NULL,
    layout INTEGER NOT NULL REFERENCES layouts,
    numbers BLOB NOT NULL,     -- little-endian float32
    words TEXT NOT NULL,       -- JSON
    UNIQUE (uri, source)
);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, names TEXT NOT NULL UNIQUE);  -- JSON: the attribute names
CREATE TABLE files (           -- each song's file, as it was when last opened
    uri TEXT PRIMARY KEY,
    stamp INTEGER NOT NULL,    -- its metadata digest
    fingerprint TEXT,          -- of its audio
    version INTEGER NOT NULL   -- of its features or its failure; 0 if it is still to be analysed
) WITHOUT ROWID;
CREATE INDEX files_by_fingerprint ON files (fingerprint);
CREATE TABLE departed (        -- songs that MPD no longer lists
    uri TEXT PRIMARY KEY,
    likeness INTEGER,          -- its content digest
    moved_to TEXT
) WITHOUT ROWID;
CREATE TABLE lookups (         -- cached MusicBrainz results
    question TEXT PRIMARY KEY,
    finding TEXT NOT NULL,
    answer TEXT NOT NULL,      -- JSON
    at INTEGER NOT NULL        -- Unix seconds
);
